#include "tailrace/ingest/files/value_text.hpp"

#include <cmath>
#include <ctime>
#include <fmt/format.h>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/ingest/files/number_text.hpp"
#include "tailrace/ingest/files/time_text.hpp"

namespace tailrace::ingest {
namespace {

using binlog::ColumnView;
using binlog::Scalar;

std::string date_text(std::int64_t day) {
  const std::time_t seconds = day * seconds_per_day;
  std::tm fields{};
  ::gmtime_r(&seconds, &fields);
  return fmt::format("{:04}-{:02}-{:02}", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday);
}

std::string clock_text(std::int64_t nanos) {
  const std::int64_t seconds = nanos / nanos_per_second;
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60,
                                 seconds % 60, nanos % nanos_per_second);
  for (int group = 0; group < 3 && text.ends_with("000"); ++group) {
    text.resize(text.size() - (group == 2 ? 4 : 3));
  }
  return text;
}

std::string timestamp_text(std::int64_t count, binlog::TimeUnit unit) {
  const std::int64_t per_day = seconds_per_day * nanos_per_second / nanos_per(unit);
  const std::int64_t day = binlog::floor_divide(count, per_day);
  if (day != static_cast<std::int32_t>(day)) {
    return fmt::to_string(count);
  }
  const std::int64_t since_midnight = ((count % per_day) + per_day) % per_day;
  return date_text(day) + "T" + clock_text(since_midnight * nanos_per(unit)) + "Z";
}

std::string escape_bytes(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\';
    text += is_plain ? std::string(1, byte)
                     : fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
  }
  return text;
}

template <class T> std::string plain_text(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) {
      return "NaN";
    }
    if (std::isinf(value)) {
      return value < 0 ? "-Infinity" : "Infinity";
    }
  }
  return fmt::to_string(value);
}

} // namespace

std::string value_text(const ColumnView& column, std::size_t row, binlog::TimeUnit unit) {
  if (column.type.is_array) {
    const ColumnView elements = column.array_at(row);
    std::string text = "[";
    for (std::size_t i = 0; i < elements.rows; ++i) {
      text.append(i == 0 ? "" : ",").append(json_text(elements, i, unit));
    }
    return text + "]";
  }
  switch (column.type.scalar) {
  case Scalar::boolean:
    return column.at<std::uint8_t>(row) != 0 ? "true" : "false";
  case Scalar::character:
    return character_text(column.at<std::uint16_t>(row));
  case Scalar::bytes:
    return escape_bytes(column.at<std::string_view>(row));
  case Scalar::timestamp:
    return timestamp_text(column.at<std::int64_t>(row), unit);
  case Scalar::date:
    return date_text(column.at<std::int32_t>(row));
  case Scalar::time:
    return clock_text(column.at<std::int64_t>(row));
  case Scalar::decimal:
    return number_text({column.at<binlog::Int128>(row), column.type.scale});
  default:
    return binlog::visit(column.type.scalar,
                         [&]<class T>(T) { return plain_text(column.at<T>(row)); });
  }
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out.append(1, '\\').append(1, c);
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += c == '\n' ? "\\n" : fmt::format("\\u{:04x}", int{c});
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string json_text(const ColumnView& column, std::size_t row, binlog::TimeUnit unit) {
  if (column.is_null(row)) {
    return "null";
  }
  std::string text = value_text(column, row, unit);
  const Scalar scalar = column.type.scalar;
  const bool is_number = scalar < Scalar::character || scalar == Scalar::decimal;
  const bool is_bare = is_number && text != "NaN" && !text.ends_with("Infinity");
  return column.type.is_array || is_bare ? text : json_string(text);
}

std::string csv_string(std::string_view text) {
  if (!text.empty() && trimmed(text) == text && text.find_first_of(",\"\r\n") == text.npos) {
    return std::string(text);
  }
  std::string out = "\"";
  for (const char c : text) {
    out.append(c == '"' ? 2 : 1, c);
  }
  return out + '"';
}

std::string csv_text(const ColumnView& column, std::size_t row, binlog::TimeUnit unit) {
  return column.is_null(row) ? "" : csv_string(value_text(column, row, unit));
}

} // namespace tailrace::ingest
