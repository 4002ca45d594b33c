#pragma once

// The one conversion from Tailrace's columns and types to DuckDB's.

#include <duckdb/common/types/vector.hpp>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::query {

duckdb::LogicalType sql_type(binlog::Type type);

/// `count` rows of a column: from `first` on, or else those listed.
struct RowSpan {
  std::size_t first = 0;
  std::size_t count = 0;
  const std::uint32_t* listed = nullptr;

  std::size_t operator[](std::size_t index) const {
    return listed != nullptr ? listed[index] : first + index;
  }
};

/// Hands out parts of one column. The vectors point into the column wherever they can, so it must
/// outlive them.
class VectorSource {
public:
  /// `wanted_rows` is how many rows will be taken in all.
  VectorSource(const binlog::ColumnView& column, std::size_t wanted_rows);
  /// Every row has the value of this column's one row.
  static VectorSource constant(const binlog::ColumnView& value);

  /// `target` is freshly reset, of the column's `sql_type`, and has room for the rows.
  void fill(duckdb::Vector& target, RowSpan rows) const;

private:
  binlog::ColumnView column_;
  bool is_constant_ = false;
  /// The column's entries, and then null.
  duckdb::buffer_ptr<duckdb::VectorChildBuffer> dictionary_;
};

/// One row of a column.
duckdb::Value sql_value(const binlog::ColumnView& column, std::size_t row);

} // namespace tailrace::query
