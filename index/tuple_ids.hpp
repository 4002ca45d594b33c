#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::index {

/// Numbers the distinct tuples of some key columns from 0, in order of first appearance. Keys are
/// compared exactly, as SQL's DISTINCT does: null equals null, NaN equals NaN and -0 equals 0.
/// A key cannot be an array. Use it from one thread at a time.
class TupleIds {
public:
  explicit TupleIds(std::size_t key_count);
  TupleIds(TupleIds&&) noexcept;
  TupleIds& operator=(TupleIds&&) noexcept;
  ~TupleIds();

  std::size_t size() const;

  /// The number of each row's tuple. Each key keeps its type from call to call.
  std::vector<std::uint32_t> ids_of(std::span<const binlog::ColumnView> keys);
  /// The rows whose tuples were not seen before, which is quicker to find.
  std::vector<std::uint32_t> add(std::span<const binlog::ColumnView> keys);

private:
  struct Level;

  std::vector<std::uint32_t> ids_of(std::span<const binlog::ColumnView> keys,
                                    const std::vector<std::uint32_t>& rows);

  std::vector<Level> levels_;
};

} // namespace tailrace::index
