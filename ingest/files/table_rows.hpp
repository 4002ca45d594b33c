#pragma once

#include <cstddef>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::ingest {

/// Rows that have a table's own types. It owns nothing.
struct TableRows {
  std::size_t count = 0;
  /// One for each of `Table::columns`.
  std::vector<binlog::ColumnView> columns;
  /// Empty, or one for each partitioning column: its values as a partition spells them, never null.
  std::vector<binlog::ColumnView> partition_values;
};

} // namespace tailrace::ingest
