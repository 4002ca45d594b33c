#pragma once

// How each location is doing, worked out from the root's files, with or without a daemon.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/ingest/requests.hpp"

namespace tailrace::ingest {

class LogCatalog;

enum class Health : std::uint8_t {
  idle,    ///< it has all that its logs hold, and no row came in the last ten seconds
  live,    ///< rows are coming in
  waiting, ///< for something that may come by itself: a daemon, a schema, an earlier log
  stuck,   ///< somebody must act; a wait of ten minutes counts too
};

std::string_view health_name(Health health);

struct LocationStatus {
  binlog::Location location;
  Health health = Health::idle;
  /// All that it ever took in, and how many of those are synced and how many purged.
  std::uint64_t rows = 0;
  std::uint64_t durable_rows = 0;
  std::uint64_t purged_rows = 0;
  /// The log bytes not taken in yet, and the age of the oldest frame among them.
  std::uint64_t bytes_behind = 0;
  double seconds_behind = 0;
  /// When rows last arrived, and when the newest synced ones did; 0 for never.
  std::int64_t updated_nanos = 0;
  std::int64_t durable_updated_nanos = 0;
  std::string cause;
  std::string remedy;
  /// What was skipped or voided, and whether two writers seem to share the source.
  std::vector<std::string> notes;
};

struct Status {
  bool is_daemon_running = false;
  std::vector<LocationStatus> locations;
  /// Files in the log folder that are ignored.
  std::vector<std::string> warnings;
  /// Trouble that belongs to no one location. Like a stuck location, it is not healthy.
  std::vector<std::string> problems;

  bool is_healthy() const;
};

/// It remembers the logs' headers, so later reads are quicker. Use it from one thread at a time.
class StatusReader {
public:
  explicit StatusReader(const io::Root& root);
  ~StatusReader();

  Status read(const Scope& scope = {});

private:
  io::Root root_;
  std::unique_ptr<LogCatalog> catalog_;
};

} // namespace tailrace::ingest
