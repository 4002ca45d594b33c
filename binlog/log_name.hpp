#pragma once

// `<Namespace>.<Table>.<source>.<partition>.bin.<sequence>`. The name is for people, and for a
// writer that looks for the log to follow. Readers believe the header.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "tailrace/binlog/limits.hpp"
#include "tailrace/binlog/location.hpp"
#include "tailrace/io/error.hpp"

namespace tailrace::binlog {

struct LogName {
  Location location;
  std::uint64_t sequence = 0;
};

inline std::string source_name(const TableName& table, const std::string& source) {
  return io::escape_name(table.name_space) + "." + io::escape_name(table.name) + "." +
         io::escape_name(source);
}

/// What the names of a location's logs start with. Refuses a location too long for a file name.
inline std::string log_name_prefix(const Location& location) {
  const std::string name =
      source_name(location.table, location.source) + "." + escape_partition(location.partition);
  if (name.size() > max_location_name_bytes) {
    throw Error("the table, source and partition take " + std::to_string(name.size()) +
                    " bytes in a file name, past the limit of " +
                    std::to_string(max_location_name_bytes),
                location.table.text(), "use a shorter source name or partition value");
  }
  return name + ".bin.";
}

inline std::string log_file_name(const LogName& name) {
  const std::string digits = std::to_string(name.sequence);
  return log_name_prefix(name.location) +
         std::string(6 - std::min<std::size_t>(6, digits.size()), '0') + digits;
}

/// Also accepts the name with `.zst` added.
inline std::optional<LogName> parse_log_name(std::string_view file_name) {
  const auto parts = split(file_name, '.');
  if ((parts.size() != 6 && (parts.size() != 7 || parts[6] != "zst")) || parts[4] != "bin") {
    return std::nullopt;
  }
  const auto name_space = io::unescape_name(parts[0]);
  const auto table = io::unescape_name(parts[1]);
  const auto source = io::unescape_name(parts[2]);
  const auto partition = unescape_partition(parts[3]);
  std::uint64_t sequence = 0;
  const char* end = parts[5].data() + parts[5].size();
  const auto parsed = std::from_chars(parts[5].data(), end, sequence);
  if (!name_space || !table || !source || !partition || parsed.ec != std::errc{} ||
      parsed.ptr != end) {
    return std::nullopt;
  }
  return LogName{{{*name_space, *table}, *partition, *source}, sequence};
}

} // namespace tailrace::binlog
