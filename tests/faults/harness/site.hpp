#pragma once

// A root on a simulated disk, for tests that tell one story each.

#include "tailrace/ingest/status.hpp"
#include "tailrace/tests/faults/harness/daemon.hpp"

namespace tailrace::testing {

/// A producer of Test.Events that numbers its rows. It ends as a killed one does.
class Feed {
public:
  explicit Feed(const SimulatedDisk& disk, std::string source = "feed", std::int64_t first = 0);

  SimulatedProcess& process() { return process_; }
  binlog::TableWriter& writer() { return writer_; }
  /// Adds and flushes rows of the first day.
  Feed& log(std::size_t rows, binlog::Transaction transaction = binlog::Transaction::commit);
  Feed& sync();
  /// The next rows start a new log.
  Feed& close();

private:
  SimulatedProcess process_;
  std::string source_;
  std::int64_t next_;
  binlog::TableWriter writer_;
};

/// Each call is a process of its own, so a Site outlives power losses.
struct Site {
  SimulatedDisk disk;

  /// A copy to do something else to.
  Site copy(std::uint64_t seed = 0) const { return {disk.snapshot(seed)}; }
  static io::Path logs();
  static io::Path log(std::uint64_t sequence = 1, const std::string& source = "feed");
  /// The stored files of a source's first day whose names contain the text.
  std::vector<io::Path> stored(const std::string& source, std::string_view text = "") const;

  /// Runs a daemon until it has caught up, and gives its obstacles, a line each.
  std::string ingest() const;
  Sequences rows(const std::string& source = "feed", std::int64_t day = 0) const;
  storage::LocationState state(const std::string& source = "feed") const;
  ingest::Status status() const;
  ingest::SkipReport skip(const io::Path& log) const;
  void rebuild() const;

  /// Creates the file and its folders, or gives the same file other contents.
  void put(const io::Path& path, std::string bytes);
  void flip(const io::Path& path, std::uint64_t offset, unsigned bit = 0);
  void remove(const io::Path& path) const;
  /// Removes the file, and returns what it held.
  std::string take(const io::Path& path) const;
};

std::string zstd_compressed(std::string_view bytes);

} // namespace tailrace::testing
