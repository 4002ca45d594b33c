#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tailrace::ingest {

/// How to read users' files. Each member is the command-line option of the same name, as typed, and
/// settles what a file leaves open. docs/importing.md describes them.
struct ReadOptions {
  std::optional<std::string> partition;
  bool partition_from_name = false;

  std::optional<std::string> format;
  std::optional<std::string> encoding;
  std::optional<std::string> delimiter;
  bool no_header = false;
  std::uint64_t skip_lines = 0;
  std::optional<std::uint64_t> skip_footer;
  bool no_quotes = false;
  std::optional<std::string> spaces;

  std::optional<std::string> import_source;
  std::optional<std::string> constant;
  std::vector<std::string> map;    ///< `COLUMN=HEADER`
  std::vector<std::string> set;    ///< `COLUMN=VALUE`
  std::vector<std::string> ignore; ///< headers
  bool ignore_extra = false;

  std::vector<std::string> null;
  std::optional<std::string> decimal_mark;
  std::optional<std::string> date_order;
  std::optional<std::string> time_zone;
  std::optional<std::string> time_unit;
  std::optional<std::string> repeated_time;

  /// Hears how many of the files' bytes have been read, from one thread at a time.
  std::function<void(std::uint64_t done_bytes, std::uint64_t total_bytes)> on_progress;
  /// Hears what the user should know but need not act on, from one thread at a time.
  std::function<void(const std::string&)> on_note;
};

} // namespace tailrace::ingest
