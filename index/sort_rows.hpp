#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::index {

struct Direction {
  bool is_descending = false;
  bool has_nulls_first = false;
};

/// The rows of the columns in SQL's order, with ties left as they are. No column is an array.
/// Columns past the end of `directions` ascend, with nulls last.
std::vector<std::uint32_t> sort_rows(std::span<const binlog::ColumnView> columns,
                                     std::span<const Direction> directions = {});

} // namespace tailrace::index
