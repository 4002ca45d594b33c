#include "tailrace/schema/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "tailrace/schema/log_format.hpp"

namespace tailrace::schema {
namespace {

std::string describe_columns(const Table& table) {
  std::vector<std::array<std::string, 3>> rows;
  for (const Column& column : table.columns) {
    rows.push_back({column.name, type_name(column.type), column.is_grouping ? "grouping" : ""});
  }
  for (const PartitioningColumn& column : table.partitioning_columns) {
    rows.insert(rows.begin() + static_cast<std::ptrdiff_t>(column.position),
                {column.name, type_name(column.type), "partitioning"});
  }
  std::array<std::size_t, 2> widths{};
  for (const auto& row : rows) {
    widths = {std::max(widths[0], row[0].size()), std::max(widths[1], row[1].size())};
  }
  std::string text;
  for (const auto& [name, type, role] : rows) {
    text += fmt::format("  {:{}}  {:{}}{}\n", name, widths[0], type,
                        role.empty() ? 1 : widths[1] + 2, role);
  }
  return text;
}

} // namespace

std::string column_list(const Table& table, const std::vector<std::size_t>& positions) {
  std::string list;
  for (const std::size_t position : positions) {
    list += (list.empty() ? "" : ", ") + table.columns[position].name;
  }
  return list;
}

std::string describe(const Table& table, const ImportState& state) {
  constexpr std::array names = {"partition index on ", "last-by on ", "row counter"};
  return names.at(static_cast<std::size_t>(state.kind)) + column_list(table, state.keys);
}

std::string describe_partitioning(const Table& table) {
  std::string list;
  for (const PartitioningColumn& column : table.partitioning_columns) {
    list += (list.empty() ? "" : ", ") + describe({column.name, column.type});
  }
  return list.empty() ? "none" : list;
}

std::string describe(const binlog::LogColumn& column) {
  constexpr std::array units = {"", " in micros", " in millis", " in seconds"};
  return fmt::format("{} ({}{})", column.name, type_name(column.type),
                     units.at(static_cast<std::size_t>(column.unit)));
}

std::string describe_format(std::int32_t log_format) {
  return log_format == binlog::table_shaped_format ? "the table-shaped format"
                                                   : "log format " + std::to_string(log_format);
}

std::string describe(const Table& table) {
  std::string text =
      fmt::format("{}, version {}\n{}", table.name.text(), table.version, describe_columns(table));
  if (table.index_of) {
    return text + "the partition index of " + table.index_of->text() + "\n";
  }
  if (table.time_column) {
    text += fmt::format("time column {}; days start at {:02}:{:02} {}\n",
                        table.columns[*table.time_column].name, table.day_start_seconds / 3600,
                        table.day_start_seconds / 60 % 60, table.time_zone);
  }
  for (const ImportState& state : table.import_states) {
    text += describe(table, state) + "\n";
  }
  for (const auto& index : table.data_indexes) {
    text += "data index on " + column_list(table, index) + "\n";
  }
  for (const LogFormat& format : log_formats(table)) {
    for (const Logger& logger : format.loggers) {
      text += fmt::format("logger {} writes {}\n", fmt::join(logger.name, "::"),
                          describe_format(format.layout.log_format));
    }
  }
  return text;
}

} // namespace tailrace::schema
