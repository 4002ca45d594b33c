#pragma once

#include <cstdint>
#include <span>

#include "tailrace/binlog/column_buffer.hpp"

namespace tailrace::index {

/// A row of one of several blocks or row groups.
struct RowRef {
  static constexpr std::uint32_t no_part = ~std::uint32_t{0};

  std::uint32_t part = no_part;
  std::uint32_t row = 0;

  bool is_none() const { return part == no_part; }
};

/// 0, 1, 2 and so on.
std::vector<std::uint32_t> all_rows(std::size_t count);

/// Nearly every scattered row misses the cache, so each is asked for this far ahead.
inline constexpr std::size_t prefetch_lead = 24;

/// The listed rows of the parts' columns; null for no row. Only the columns that are listed need
/// be set.
binlog::ColumnBuffer gather_rows(binlog::Type type, std::span<const binlog::ColumnView> parts,
                                 std::span<const RowRef> rows);

} // namespace tailrace::index
