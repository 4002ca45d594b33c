#pragma once

// The latest row of each key: what `last_by` finds, and what its ImportState keeps.

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tailrace/index/key_table.hpp"
#include "tailrace/index/row_refs.hpp"

namespace tailrace::index {

/// A row, and how late it is: by its time, and then by its place in row order.
struct RankedRow {
  std::int64_t time = std::numeric_limits<std::int64_t>::min();
  std::uint64_t order = 0;
  RowRef ref;

  /// Takes the other's place if it is later. No row at all is earlier than any.
  void keep_later(const RankedRow& other) {
    if (other.time > time || (other.time == time && other.order >= order && !other.ref.is_none())) {
      *this = other;
    }
  }
};

/// Some rows of one part.
struct RowsToRank {
  std::uint32_t part = 0;
  /// The row of the part that the columns start with.
  std::uint32_t first = 0;
  std::span<const binlog::ColumnView> keys;
  /// Which rows of the columns count.
  std::span<const std::uint32_t> rows;
  /// Null to go by row order alone. A null time is earlier than every other.
  const binlog::ColumnView* times = nullptr;
  /// Each row's place in row order, below 2^63.
  std::span<const std::uint64_t> orders;
};

/// Runs several contests for each key at once, such as one for each column's latest value.
/// Use it from one thread at a time.
class LatestRows {
public:
  LatestRows(std::span<const binlog::Type> key_types, std::size_t contests)
      : keys_(key_types), winners_(contests) {}

  /// Numbers the rows' keys for the calls of `offer` that follow.
  void number(const RowsToRank& rows) { numbers_ = keys_.add(rows.keys, rows.rows); }
  /// Rows where `required` is null stay out of the contest.
  void offer(std::size_t contest, const RowsToRank& rows,
             const binlog::ColumnView* required = nullptr);
  /// Takes in what another has found among other rows.
  void merge(LatestRows& other);

  /// By key number.
  std::vector<binlog::ColumnView> keys() { return keys_.columns(); }
  std::vector<RowRef> winners(std::size_t contest) const;

private:
  KeyTable keys_;
  std::vector<std::uint32_t> numbers_;
  std::vector<std::vector<RankedRow>> winners_;
};

} // namespace tailrace::index
