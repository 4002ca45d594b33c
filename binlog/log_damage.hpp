#pragma once

// How far damage in a log reaches.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/log_file.hpp"

namespace tailrace::binlog {

/// The whole transactions that touch a bad frame.
struct DamagedStretch {
  LogPosition from;
  /// Where the next transaction starts. When no intact frame follows to tell (`is_exact` is
  /// false), the end of the file, with the rows and frames that are known to lie before it.
  LogPosition to;
  bool is_exact = true;
  /// The bad frame, and what is wrong with it.
  std::uint64_t offset = 0;
  std::string reason;

  /// Such as "frames 3 to 4 (bytes 410 to 977), 200 rows".
  std::string text() const;
};

/// The stretch from the transaction boundary `from` past the bad frame at `offset`.
DamagedStretch measure_damage(const io::File& file, const LogId& id, LogPosition from,
                              std::uint64_t offset);

struct LogCheck {
  std::uint64_t frames = 0;
  std::uint64_t committed_rows = 0;
  bool is_closed = false;
  /// Bytes after the last complete transaction, which a producer may still be writing.
  std::uint64_t unfinished_bytes = 0;
  std::vector<DamagedStretch> damage;
};

/// Reads and decodes every frame.
LogCheck check_log(const LogFile& log);

} // namespace tailrace::binlog
