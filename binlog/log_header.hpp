#pragma once

// A log's header: the truth about what the file holds. docs/log-format.md gives the bytes.

#include <array>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tailrace/binlog/limits.hpp"
#include "tailrace/binlog/location.hpp"
#include "tailrace/binlog/types.hpp"
#include "tailrace/io/bytes.hpp"
#include "tailrace/io/checksum.hpp"

namespace tailrace::binlog {

/// Nanoseconds since 1970 UTC.
inline std::int64_t system_nanos() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

/// Random, and the only identity of a log. All zeros means none.
struct LogId {
  std::array<char, 16> bytes{};

  static LogId random() {
    std::random_device device;
    LogId id;
    for (std::size_t i = 0; i < id.bytes.size(); i += 4) {
      io::store<std::uint32_t>(&id.bytes[i], device());
    }
    return id;
  }

  bool is_none() const { return *this == LogId{}; }
  std::string text() const { return io::to_hex({bytes.data(), bytes.size()}); }
  /// Seeds frame checksums, so that a frame is valid only in its own log.
  std::uint64_t seed() const { return io::load<std::uint64_t>(bytes.data()); }

  friend bool operator==(const LogId& a, const LogId& b) { return a.bytes == b.bytes; }
  friend bool operator<(const LogId& a, const LogId& b) { return a.bytes < b.bytes; }
};

struct LogColumn {
  std::string name;
  Type type;
  TimeUnit unit = TimeUnit::nanos; ///< of a timestamp

  friend bool operator==(const LogColumn& a, const LogColumn& b) {
    return a.name == b.name && a.type == b.type && a.unit == b.unit;
  }
};

/// The `logFormat` of logs that hold a table's own columns, as imports write them.
inline constexpr std::int32_t table_shaped_format = -1;

/// What the rows of a log look like. A listener serves the logs whose layout equals its own.
struct LogLayout {
  std::int32_t log_format = table_shaped_format;
  std::vector<LogColumn> columns;

  friend bool operator==(const LogLayout& a, const LogLayout& b) {
    return a.log_format == b.log_format && a.columns == b.columns;
  }
};

/// The rows of `source` numbered below `end_row` are no longer part of the partition.
struct Replacement {
  std::string source;
  std::uint64_t end_row = 0;
};

/// What an import says about its log. Both outlive the log, in its location's ledger.
struct ImportMarks {
  /// Names the imported contents, so that a second import of them can be noticed.
  std::string tag;
  /// Take effect in one step with the log's first transaction.
  std::vector<Replacement> replacements;
};

struct LogHeader {
  LogId id;
  Location location;
  LogLayout layout;
  /// The number in the file's name.
  std::uint64_t sequence = 0;
  std::int64_t created_nanos = 0;
  /// The log that this one follows, and where that one's good data ends.
  LogId previous_id;
  std::uint64_t previous_end = 0;
  ImportMarks marks;
};

inline constexpr std::string_view log_magic = "\x89TRLOG\r\n";
inline constexpr std::uint32_t log_version = 1;
/// Magic, version, body size, and a checksum of those.
inline constexpr std::size_t log_prefix_bytes = 24;

inline void put_replacements(io::ByteBuffer& out, const std::vector<Replacement>& replacements) {
  out.put(static_cast<std::uint32_t>(replacements.size()));
  for (const Replacement& replacement : replacements) {
    out.put_text(replacement.source);
    out.put(replacement.end_row);
  }
}

inline std::vector<Replacement> get_replacements(io::ByteReader& in) {
  std::vector<Replacement> replacements;
  for (auto count = in.get<std::uint32_t>(); count > 0; --count) {
    replacements.push_back({std::string(in.text()), in.get<std::uint64_t>()});
  }
  return replacements;
}

inline std::string encode_header(const LogHeader& header) {
  io::ByteBuffer body;
  body.put(header.id);
  body.put(header.previous_id);
  body.put(header.previous_end);
  body.put(header.sequence);
  body.put(header.created_nanos);
  body.put_text(header.location.table.name_space);
  body.put_text(header.location.table.name);
  body.put_text(header.location.source);
  body.put(static_cast<std::uint32_t>(header.location.partition.size()));
  for (const std::string& value : header.location.partition) {
    body.put_text(value);
  }
  body.put(header.layout.log_format);
  body.put(static_cast<std::uint32_t>(header.layout.columns.size()));
  for (const LogColumn& column : header.layout.columns) {
    body.put_text(column.name);
    body.put(column.type.code());
    body.put(column.unit);
  }
  body.put_text(header.marks.tag);
  put_replacements(body, header.marks.replacements);
  body.put(io::checksum(body.view()));
  if (body.size() > max_header_bytes || header.layout.columns.size() > max_columns) {
    throw Error("a log's header is limited to 1 MiB and 4096 columns", header.location.text());
  }

  io::ByteBuffer out;
  out.append(log_magic);
  out.put(log_version);
  out.put(static_cast<std::uint32_t>(body.size()));
  out.put(io::checksum(out.view()));
  out.append(body.view());
  return std::string(out.view());
}

/// Decodes the bytes between the prefix and the body's checksum.
inline LogHeader decode_header_body(std::string_view body) {
  io::ByteReader in(body);
  LogHeader header;
  header.id = in.get<LogId>();
  header.previous_id = in.get<LogId>();
  header.previous_end = in.get<std::uint64_t>();
  header.sequence = in.get<std::uint64_t>();
  header.created_nanos = in.get<std::int64_t>();
  header.location.table.name_space = in.text();
  header.location.table.name = in.text();
  header.location.source = in.text();
  for (auto count = in.get<std::uint32_t>(); count > 0; --count) {
    header.location.partition.emplace_back(in.text());
  }
  header.layout.log_format = in.get<std::int32_t>();
  const auto columns = in.get<std::uint32_t>();
  if (columns > max_columns) {
    throw Error("the log has " + std::to_string(columns) + " columns, past the limit of 4096");
  }
  while (header.layout.columns.size() < columns) {
    header.layout.columns.push_back(
        {std::string(in.text()), Type::from_code(in.get<std::uint32_t>()), in.get<TimeUnit>()});
    if (header.layout.columns.back().unit > TimeUnit::seconds) {
      throw Error("unknown time unit");
    }
  }
  header.marks.tag = in.text();
  header.marks.replacements = get_replacements(in);
  return header;
}

} // namespace tailrace::binlog
