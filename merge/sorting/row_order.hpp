#pragma once

// A stable sort of rows in memory, by counting. Values have SQL's order, with nulls lowest.

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::merge {

/// Sorts by one column after another, from the least significant. It keeps its memory.
class RowOrder {
public:
  void reset(std::size_t rows);
  /// The column is no array.
  void sort_by(const binlog::ColumnView& column, bool is_descending);

  std::span<const std::uint32_t> rows() const { return order_; }
  bool has_moved_rows() const { return has_moved_rows_; }

private:
  void load_keys(const binlog::ColumnView& column);
  void sort_by_keys();

  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> next_order_;
  std::vector<std::int64_t> keys_; ///< by row
  std::vector<std::uint32_t> counts_;
  bool has_moved_rows_ = false;
};

} // namespace tailrace::merge
