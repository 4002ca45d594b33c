#pragma once

// Cuts sorted runs at the same keys, into pieces that can be finished independently.

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/merge/sorting/packed_column.hpp"

namespace tailrace::merge {

/// Rows of one writable partition, in the order of the keys.
struct Run {
  std::uint32_t writable = 0;
  std::size_t rows = 0;
  std::vector<PackedColumn> columns;
};

struct SortKey {
  std::size_t column = 0;
  bool is_descending = false;
  /// The strings that its codes stand for; null where the codes themselves have the order.
  const binlog::ColumnView* entries = nullptr;
};

struct RunSlice {
  const Run* run = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The rows of one row group: sorting the slices stably, one after another, gives their order.
using Cut = std::vector<RunSlice>;

/// The cut's rows in another order, which counts them through its slices.
Cut reordered(const Cut& cut, std::span<const std::uint32_t> order);

/// About how large a cut is.
struct CutSize {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

/// Cuts in the order of writable partition and key, none of them empty. Rows that tie keep the
/// order of `runs`. It takes time in proportion to the slices that it makes.
std::vector<Cut> cut_runs(std::span<const Run> runs, std::span<const SortKey> keys,
                          const io::Mapping& spill, CutSize size, std::size_t threads);

} // namespace tailrace::merge
