#pragma once

// A producer's host and a server on two simulated disks, with no network between them.

#include <catch2/catch_test_macros.hpp>

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/binlog/log_writer.hpp"
#include "tailrace/daemon/ship/reception.hpp"
#include "tailrace/daemon/ship/sender.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::testing {

inline const binlog::Location quotes{{"Market", "Quotes"}, {"2026-01-02"}, "feed"};

inline void ignore(ingest::Severity /*severity*/, const std::string& /*message*/) {}

/// One run of a producer. It writes frames of one column, and syncs only when it closes a log.
class Producer {
public:
  explicit Producer(const SimulatedDisk& disk, const binlog::Location& location = quotes,
                    const binlog::ImportMarks& marks = {})
      : process_(disk),
        writer_({.directory = "/logs", .source = location.source, .file_system = &process_},
                location.table, location.partition, {.columns{{"N", {binlog::Scalar::int64}}}},
                marks) {}

  Producer& write(std::size_t frames, binlog::FrameKind kind = binlog::FrameKind::commit) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      binlog::ColumnBuffer column({binlog::Scalar::int64});
      for (std::size_t row = 0; row < rows_per_frame; ++row) {
        column.push(next_++ * 0x9E3779B97F4A7C15U); // too far apart to be packed
      }
      const binlog::ColumnView view = column.view();
      writer_.add_frame(kind, &view, rows_per_frame);
      writer_.flush();
    }
    return *this;
  }
  Producer& close() {
    writer_.close();
    return *this;
  }

  std::size_t rows_per_frame = 700;

private:
  SimulatedProcess process_;
  binlog::LogWriter writer_;
  std::uint64_t next_ = 0;
};

/// One run of `tailrace-ship`, with one server.
struct Shipping {
  explicit Shipping(const SimulatedDisk& disk) : process(disk) {}

  /// Sends until no location has a turn.
  void send(ship::Destination& destination) {
    for (const binlog::Location& location : logs.scan().locations) {
      sender.wake(location);
    }
    while (sender.send(destination)) {
    }
  }

  SimulatedProcess process;
  ship::LocalLogs logs{process, "/logs"};
  ship::Sender sender{logs, ignore, 16 << 10};
};

/// One run of a daemon, with one connection.
struct Serving {
  explicit Serving(const SimulatedDisk& disk) : process(disk) {
    if (!process.stat(root.path())) {
      io::make_durable_directories(process, root.path());
    }
  }

  SimulatedProcess process;
  io::Root root{process, "/root"};
  ship::MirrorFolder folder{root, ignore};
  ship::Reception reception{folder, "one"};
};

/// Each log under the folder, by id. Files whose names start with a dot are left out.
inline std::map<binlog::LogId, std::string> logs_in(const SimulatedDisk& disk,
                                                    const io::Path& folder) {
  SimulatedProcess process(disk);
  std::map<binlog::LogId, std::string> logs;
  for (const io::Path& path : disk.files(folder)) {
    if (!path.string().contains("/.")) {
      REQUIRE(
          logs.emplace(binlog::open_log(process, path).log.header.id, disk.contents(path)).second);
    }
  }
  return logs;
}

inline std::string log_path(int sequence) {
  return "/logs/" + binlog::log_file_name({quotes, static_cast<std::uint64_t>(sequence)});
}

inline binlog::LogId id_in(std::string_view log) {
  return io::load<binlog::LogId>(log.data() + binlog::log_prefix_bytes);
}

} // namespace tailrace::testing
