#pragma once

#include "tailrace/binlog/table_writer.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// How to write logs that hold the table's stored columns, in order, with times in nanoseconds.
/// It has a time column when the day of one can name the partition: see `is_partitioned_by_day`.
/// Throws for an Index table, which takes no rows.
binlog::LogDescription table_shaped_description(const Table& table);

} // namespace tailrace::schema
