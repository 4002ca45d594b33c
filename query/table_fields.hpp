#pragma once

// How a table's columns are numbered in a scan. A stored column's Field is its position in
// `Table::columns`; the partitioning columns, `_source` and `_seq` follow.

#include "tailrace/query/relation.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::query {

inline Field partition_field(const schema::Table& table, std::size_t position) {
  return table.columns.size() + position;
}

inline Field source_field(const schema::Table& table) {
  return partition_field(table, table.partitioning_columns.size());
}

inline Field seq_field(const schema::Table& table) { return source_field(table) + 1; }

/// How many rows a row stands for: see Counting. SQL cannot name it.
inline Field count_field(const schema::Table& table) { return seq_field(table) + 1; }

/// Only the entries of a data index have these two.
inline Field range_count_field(const schema::Table& table) { return count_field(table) + 1; }
inline Field row_set_field(const schema::Table& table) { return count_field(table) + 2; }

inline bool is_partition_field(const schema::Table& table, Field field) {
  return field >= table.columns.size() && field < source_field(table);
}

/// The table as SQL shows it.
Shape table_shape(const schema::Table& table);

/// The fields that a user names as keys: stored or partitioning columns, or `_source`. Throws an
/// Error for none, an unknown or repeated name, or an array.
std::vector<Field> key_fields(const schema::Table& table, const std::vector<std::string>& names);

} // namespace tailrace::query
