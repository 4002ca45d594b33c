#pragma once

// A stable sort of rows in memory, by counting. Values have SQL's order, with nulls lowest.

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::merge {

/// How many of the first rows follow each other without a jump.
std::size_t count_unbroken(std::span<const std::uint32_t> rows);

/// Sorts by one column after another, from the least significant. It keeps its memory.
class RowOrder {
public:
  void reset(std::size_t rows);
  /// The column is no array.
  void sort_by(const binlog::ColumnView& column, bool is_descending);

  std::span<const std::uint32_t> rows() const { return order_; }
  /// How often a row is followed by another than the next.
  std::size_t count_jumps() const;

private:
  void load_keys(const binlog::ColumnView& column);
  void sort_by_keys();

  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> next_order_;
  std::vector<std::int64_t> keys_; ///< by row
  std::vector<std::uint32_t> counts_;
};

} // namespace tailrace::merge
