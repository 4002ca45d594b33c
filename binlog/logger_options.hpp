#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>

#include "tailrace/binlog/log_writer.hpp"

namespace tailrace {

enum class WhenFull : std::uint8_t {
  block, ///< `log` writes the buffer out itself, and so waits for the disk
  fail,  ///< `log` throws an Error with the code `no_buffer_space`, and the row is not logged
};

/// How a generated logger writes. Only `source` must be set.
struct LoggerOptions : binlog::LogFileOptions {
  /// One value for each partitioning column. Left empty, each row goes to the day of its time.
  binlog::Partition partition;
  /// Rows wait here for the flushing thread. A larger buffer rides out a longer stall of the disk.
  /// A row may take half of it, and at most 32 MiB.
  std::size_t buffer_bytes = std::size_t{8} << 20U;
  /// How long a row may wait before it is handed to the operating system. A longer wait makes
  /// larger frames and fewer wake-ups. With zero there is no flushing thread, and rows wait for
  /// `flush`, `sync`, a full buffer or the logger's end.
  std::chrono::microseconds flush_interval = std::chrono::milliseconds(1);
  WhenFull when_full = WhenFull::block;
  /// Told when writing starts to fail where no call could throw: on the flushing thread, which
  /// keeps the rows and tries again, and in the destructor. It must not throw or call the logger.
  std::function<void(const Error&)> on_error = [](const Error& error) {
    std::fprintf(stderr, "tailrace logger: %s\n", error.what());
  };
};

} // namespace tailrace
