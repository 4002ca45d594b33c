#include "tailrace/schema/partition.hpp"

#include <charconv>
#include <chrono>

#include "tailrace/schema/expression/text.hpp"
#include "tailrace/schema/log_description.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/time_zones.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<std::string> canonical_text(binlog::Type type, std::string_view text) {
  if (type.scalar == Scalar::string) {
    const bool is_sound = ops::is_utf8(text) && !text.contains('\0');
    return is_sound ? std::optional(std::string(text)) : std::nullopt;
  }
  text = trimmed(text);
  if (type.scalar == Scalar::date) {
    return parse_day(text) ? std::optional(std::string(text)) : std::nullopt;
  }
  if (type.scalar == Scalar::boolean) {
    const bool is_true = same_name(text, "true");
    return is_true || same_name(text, "false") ? ops::to_text(std::optional(is_true))
                                               : std::nullopt;
  }
  const auto value = parse_integer(text);
  const std::int64_t high_bits = value.value_or(0) >> ((8 * binlog::width_bytes(type)) - 1);
  return high_bits == 0 || high_bits == -1 ? ops::to_text(value) : std::nullopt;
}

/// The column that `Name=value` names.
std::optional<std::size_t> named_column(const Table& table, std::string_view part) {
  const std::size_t equals = part.find('=');
  return equals == std::string_view::npos
             ? std::nullopt
             : table.find_partitioning_column(trimmed(part.substr(0, equals)));
}

} // namespace

std::optional<std::int64_t> parse_day(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') {
    return std::nullopt;
  }
  const auto field = [&](std::size_t start, std::size_t size) {
    return static_cast<int>(parse_integer(text.substr(start, size)).value_or(0));
  };
  const auto date = std::chrono::year(field(0, 4)) / field(5, 2) / field(8, 2);
  const std::int64_t day = date.ok() ? std::chrono::sys_days(date).time_since_epoch().count() : 0;
  return binlog::DayCalendar::day_text(day) == text ? std::optional(day) : std::nullopt;
}

std::string canonical_value(const PartitioningColumn& column, std::string_view text) {
  if (text.empty()) {
    throw Error("the partitioning column " + column.name + " has no value");
  }
  auto canonical = canonical_text(column.type, text);
  if (!canonical) {
    throw Error("the partitioning column " + column.name + " is a " +
                    binlog::type_name(column.type) + ", and '" + std::string(text) + "' is not",
                "",
                column.type.scalar == Scalar::date     ? "write it as YYYY-MM-DD"
                : column.type.scalar == Scalar::string ? "write it in UTF-8"
                                                       : "");
  }
  return std::move(*canonical);
}

binlog::Partition parse_partition(const Table& table, std::string_view text) {
  const auto& columns = table.partitioning_columns;
  if (columns.empty()) {
    if (!text.empty()) {
      throw Error("the table is not partitioned", table.name.text(), "leave the partition out");
    }
    return {};
  }
  const auto parts = columns.size() == 1 ? std::vector{text} : binlog::split(text, ',');
  binlog::Partition partition(columns.size());
  for (std::size_t i = 0; i < parts.size() && parts.size() == columns.size(); ++i) {
    const auto named = named_column(table, parts[i]);
    const std::size_t column = named.value_or(i);
    partition[column] =
        canonical_value(columns[column], parts[i].substr(named ? parts[i].find('=') + 1 : 0));
  }
  if (contains(partition, "")) {
    binlog::Partition form;
    for (const PartitioningColumn& column : columns) {
      form.push_back(column.name + "=VALUE");
    }
    throw Error("'" + std::string(text) + "' does not give one value for each partitioning column",
                table.name.text(), "write " + binlog::partition_text(form));
  }
  return partition;
}

std::string partition_value_at(const binlog::ColumnView& column, std::size_t row) {
  return binlog::visit(column.type.scalar, [&]<class T>(T /*zero*/) -> std::string {
    const T value = column.at<T>(row);
    if constexpr (binlog::is_text_v<T>) {
      return std::string(value);
    } else if (column.type.scalar == Scalar::boolean) {
      return value != 0 ? "true" : "false";
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): a byte is a signed number
      const auto number = static_cast<std::int64_t>(value);
      return column.type.scalar == Scalar::date ? binlog::DayCalendar::day_text(number)
                                                : std::to_string(number);
    }
  });
}

binlog::ColumnBuffer partition_value(const PartitioningColumn& column, const std::string& text) {
  binlog::ColumnBuffer buffer(column.type);
  const Scalar scalar = column.type.scalar;
  binlog::visit(scalar, [&]<class T>(T /*zero*/) {
    if constexpr (binlog::is_text_v<T>) {
      buffer.push(T(text));
    } else if (scalar == Scalar::boolean) {
      buffer.push(static_cast<T>(text == "true"));
    } else {
      ops::push(buffer,
                ops::convert<T>(scalar == Scalar::date ? parse_day(text) : parse_integer(text)));
    }
  });
  return buffer;
}

bool partition_precedes(const Table& table, const binlog::Partition& a,
                        const binlog::Partition& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const Scalar scalar = table.partitioning_columns.at(i).type.scalar;
    if (a[i] != b[i]) {
      const bool is_integer = scalar >= Scalar::int8 && scalar <= Scalar::int64;
      return is_integer ? parse_integer(a[i]) < parse_integer(b[i]) : a[i] < b[i];
    }
  }
  return a.size() < b.size();
}

bool is_partitioned_by_day(const Table& table) {
  const auto& columns = table.partitioning_columns;
  return columns.size() == 1 &&
         (columns[0].type.scalar == Scalar::string || columns[0].type.scalar == Scalar::date);
}

binlog::DayCalendar day_calendar(const Table& table) {
  binlog::DayCalendar calendar{.day_start_seconds = table.day_start_seconds};
  if (table.time_zone == "UTC") {
    return calendar;
  }
  try {
    calendar.transitions = zone_transitions(table.time_zone);
  } catch (const std::runtime_error& error) {
    throw Error(error.what(), table.name.text(), "install or update the tzdata package");
  }
  return calendar;
}

binlog::LogDescription table_shaped_description(const Table& table) {
  if (table.index_of) {
    throw Error("it is the partition index of " + table.index_of->text() + ", and takes no rows",
                table.name.text(), "write to " + table.index_of->text());
  }
  return {.table = table.name,
          .layout = table_shaped_layout(table),
          .partitioning_columns = table.partitioning_columns.size(),
          .time_column = is_partitioned_by_day(table) ? table.time_column : std::nullopt,
          .calendar = day_calendar(table)};
}

} // namespace tailrace::schema
