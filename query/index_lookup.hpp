#pragma once

// What a data index does for a scan, the same in both tiers: it narrows the units to the rows
// with the wanted keys, or stands in for them with its counts.

#include <optional>
#include <vector>

#include "tailrace/index/data_index.hpp"
#include "tailrace/query/relation.hpp"

namespace tailrace::query {

/// A block or a row group, with the positions that its indexes know it by.
struct Stretch {
  index::PositionRange positions;
  ScanUnit unit;
  /// None of its rows is wanted.
  bool is_dropped = false;
};

/// One index of a file, or of a location's blocks.
struct StoredIndex {
  index::IndexKeys keys;
  std::vector<std::shared_ptr<const RowSource>> entries;
  index::PositionRange positions;
};

/// A filter as two that must both hold.
struct SplitFilter {
  Predicate on_keys;
  Predicate rest;
};

SplitFilter split_by_keys(const Predicate& filter, std::span<const Field> keys);

/// Units of the entries that may pass a test of the keys.
ScanPlan plan_entries(const StoredIndex& index, const Shape& shape, const Predicate& on_keys);

/// The ascending positions of the rows that pass a test of the keys. Nothing when they are so
/// scattered, or so many entries would have to be read, that scanning `rows` rows is quicker.
std::optional<std::vector<index::PositionRange>>
look_up(const StoredIndex& index, const schema::Table& table, const Shape& shape,
        const Predicate& on_keys, std::uint64_t rows);

/// Keeps only the stretch's rows that lie in the ascending ranges.
void narrow(Stretch& stretch, std::span<const index::PositionRange> ranges);

} // namespace tailrace::query
