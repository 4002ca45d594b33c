#pragma once

// Partition values are text. Each value of a String, integer, Boolean or LocalDate partitioning
// column has one canonical text, which SQL can cast: `7`, `true`, `2013-10-08`.

#include <string>
#include <string_view>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// A partition as users type it: `2013-10-08`; with several columns `2013-10-08,EU` or
/// `Date=2013-10-08,Region=EU`. With one column the whole text is its value, unless it starts
/// with `<Column>=`. Empty for an unpartitioned table. Throws an Error that shows the form.
binlog::Partition parse_partition(const Table& table, std::string_view text);

/// The canonical text of one value. Throws when it is empty or not of the column's type.
std::string canonical_value(const PartitioningColumn& column, std::string_view text);

/// The canonical text of a row that is not null, in a column of a partitioning column's type.
std::string partition_value_at(const binlog::ColumnView& column, std::size_t row);

/// A canonical value as a column of one row.
binlog::ColumnBuffer partition_value(const PartitioningColumn& column, const std::string& text);

/// The days since 1970 of `YYYY-MM-DD`.
std::optional<std::int64_t> parse_day(std::string_view text);

/// Row order among partitions: column by column, and integers by their value.
bool partition_precedes(const Table& table, const binlog::Partition& a, const binlog::Partition& b);

/// Whether the table has just one partitioning column, a String or LocalDate, which can hold a day.
bool is_partitioned_by_day(const Table& table);

/// The table's days, from its `timeZone` and `dayStart`.
binlog::DayCalendar day_calendar(const Table& table);

} // namespace tailrace::schema
