#include "tailrace/merge/sorting/row_order.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "tailrace/storage/bounds.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;

constexpr unsigned max_digit_bits = 13;

/// For values that an order key does not tell apart: each one's place among the distinct ones.
template <class T> std::vector<std::int64_t> rank(const ColumnView& column) {
  struct Entry {
    std::int64_t key;
    std::uint32_t row;
  };
  std::vector<Entry> entries;
  entries.reserve(column.rows);
  for (std::uint32_t row = 0; row < column.rows; ++row) {
    if (!column.is_null(row)) {
      entries.push_back({storage::order_key(column.at<T>(row)), row});
    }
  }
  const auto precedes = [&](const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : column.at<T>(a.row) < column.at<T>(b.row);
  };
  std::ranges::sort(entries, precedes);
  std::vector<std::int64_t> ranks(std::max<std::size_t>(1, column.rows));
  for (std::size_t i = 1; i < entries.size(); ++i) {
    ranks[entries[i].row] =
        ranks[entries[i - 1].row] + (precedes(entries[i - 1], entries[i]) ? 1 : 0);
  }
  return ranks;
}

} // namespace

std::size_t count_unbroken(std::span<const std::uint32_t> rows) {
  std::size_t count = 0;
  while (count < rows.size() && rows[count] == rows[0] + count) {
    ++count;
  }
  return count;
}

std::size_t RowOrder::count_jumps() const {
  std::size_t jumps = 0;
  for (std::size_t i = 1; i < order_.size(); ++i) {
    jumps += order_[i] != order_[i - 1] + 1 ? 1 : 0;
  }
  return jumps;
}

void RowOrder::reset(std::size_t rows) {
  order_.resize(rows);
  next_order_.resize(rows);
  keys_.resize(rows);
  std::ranges::iota(order_, 0U);
}

void RowOrder::load_keys(const ColumnView& view) {
  const ColumnView column = view; // a copy that the stores cannot alias
  if (column.codes != nullptr) {
    const std::vector<std::int64_t> ranks = rank<std::string_view>(column.dictionary());
    for (std::size_t row = 0; row < column.rows; ++row) {
      keys_[row] = ranks[column.code(row)];
    }
    return;
  }
  binlog::visit(column.type.scalar, [&]<class T>(T) {
    if constexpr (sizeof(T) > sizeof(std::int64_t)) {
      keys_ = rank<T>(column);
    } else {
      for (std::size_t row = 0; row < column.rows; ++row) {
        keys_[row] = storage::order_key(column.at<T>(row));
      }
    }
  });
}

void RowOrder::sort_by(const ColumnView& column, bool is_descending) {
  if (order_.size() < 2) {
    return;
  }
  load_keys(column);
  if (is_descending) {
    std::ranges::transform(keys_, keys_.begin(), std::bit_not());
  }
  if (column.validity == nullptr) {
    sort_by_keys();
    return;
  }
  // Nulls must tie with each other, without widening the keys' range.
  std::size_t valid_row = 0;
  while (valid_row + 1 < column.rows && column.is_null(valid_row)) {
    ++valid_row;
  }
  for (std::size_t row = 0; row < column.rows; ++row) {
    keys_[row] = keys_[column.is_null(row) ? valid_row : row];
  }
  sort_by_keys();
  for (std::size_t row = 0; row < column.rows; ++row) {
    keys_[row] = column.is_null(row) == is_descending ? 1 : 0;
  }
  sort_by_keys();
}

void RowOrder::sort_by_keys() {
  if (std::ranges::is_sorted(order_, {}, [&](std::uint32_t row) { return keys_[row]; })) {
    return;
  }
  std::int64_t min = keys_[0];
  std::int64_t max = min;
  for (const std::int64_t key : keys_) {
    min = std::min(min, key);
    max = std::max(max, key);
  }
  const auto above_min = [min](std::int64_t key) {
    return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(min);
  };
  const auto bits = static_cast<unsigned>(std::bit_width(above_min(max)));
  const unsigned passes = (bits + max_digit_bits - 1) / max_digit_bits;
  const unsigned digit_bits = (bits + passes - 1) / passes;
  const std::uint64_t mask = (std::uint64_t{1} << digit_bits) - 1;
  for (unsigned shift = 0; shift < bits; shift += digit_bits) {
    const auto digit = [=](std::int64_t key) { return (above_min(key) >> shift) & mask; };
    counts_.assign(mask + 1, 0);
    for (const std::int64_t key : keys_) {
      ++counts_[digit(key)];
    }
    std::exclusive_scan(counts_.begin(), counts_.end(), counts_.begin(), 0U);
    for (const std::uint32_t row : order_) {
      next_order_[counts_[digit(keys_[row])]++] = row;
    }
    order_.swap(next_order_);
  }
}

} // namespace tailrace::merge
