#include "tailrace/index/sort_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "tailrace/index/row_refs.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;
using Rows = std::span<std::uint32_t>;

struct Item {
  std::uint64_t key;
  std::uint32_t row;
};

constexpr std::size_t min_radix_items = 512;
constexpr unsigned digit_bits = 11;

/// Items with equal keys are in the order of their rows, and stay so.
void sort_items(std::vector<Item>& items) {
  if (std::ranges::is_sorted(items, {}, &Item::key)) {
    return;
  }
  if (items.size() < min_radix_items) {
    std::ranges::sort(items, {}, [](const Item& item) { return std::pair(item.key, item.row); });
    return;
  }
  const auto [low, high] = std::ranges::minmax(items, {}, &Item::key);
  std::vector<Item> sorted(items.size());
  for (int shift = 0; shift < std::bit_width(high.key - low.key); shift += digit_bits) {
    const auto digit = [&](const Item& item) {
      return ((item.key - low.key) >> shift) % (1U << digit_bits);
    };
    std::array<std::uint32_t, 1U << digit_bits> starts{};
    for (const Item& item : items) {
      ++starts[digit(item)];
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Item& item : items) {
      sorted[starts[digit(item)]++] = item;
    }
    items.swap(sorted);
  }
}

class Sorter {
public:
  Sorter(std::span<const ColumnView> columns, std::span<const Direction> directions)
      : columns_(columns), directions_(directions) {}

  /// Sorts ascending rows that are equal in the columns before `position`.
  void sort(Rows rows, std::size_t position) const {
    if (rows.size() < 2 || position == columns_.size()) {
      return;
    }
    const ColumnView& column = columns_[position];
    const Direction direction = position < directions_.size() ? directions_[position] : Direction();
    if (column.validity != nullptr) {
      const Rows back = std::ranges::stable_partition(rows, [&](std::uint32_t row) {
        return column.is_null(row) == direction.has_nulls_first;
      });
      const Rows front = rows.first(rows.size() - back.size());
      sort(direction.has_nulls_first ? front : back, position + 1);
      rows = direction.has_nulls_first ? back : front;
    }
    // Flipping the sign bit orders signed keys as unsigned; flipping the others reverses them.
    const std::uint64_t flip = (std::uint64_t{1} << 63U) - (direction.is_descending ? 1 : 0);
    std::vector<Item> items(rows.size());
    binlog::visit(column.type.scalar, [&]<class T>(T) {
      std::ranges::transform(rows, items.begin(), [&](std::uint32_t row) {
        return Item{static_cast<std::uint64_t>(storage::order_key(column.at<T>(row))) ^ flip, row};
      });
    });
    sort_items(items);
    std::ranges::transform(items, rows.begin(), &Item::row);
    for (std::size_t first = 0, end = 1; first < items.size(); first = end++) {
      while (end < items.size() && items[end].key == items[first].key) {
        ++end;
      }
      if (end - first > 1) {
        sort_ties(rows.subspan(first, end - first), position, direction);
      }
    }
  }

private:
  /// Rows with one order key may still differ, when they are text or decimals.
  void sort_ties(Rows rows, std::size_t position, Direction direction) const {
    const ColumnView& column = columns_[position];
    if (column.type.is_text()) {
      sort_values<std::string_view>(rows, position, direction);
    } else if (column.type.scalar == binlog::Scalar::decimal) {
      sort_values<binlog::Int128>(rows, position, direction);
    } else {
      sort(rows, position + 1);
    }
  }

  template <class T> void sort_values(Rows rows, std::size_t position, Direction direction) const {
    const auto precedes = [&column = columns_[position], direction](auto a, auto b) {
      return column.template at<T>(direction.is_descending ? b : a) <
             column.template at<T>(direction.is_descending ? a : b);
    };
    if (!std::ranges::is_sorted(rows, precedes)) {
      std::ranges::stable_sort(rows, precedes);
    }
    for (std::size_t first = 0, end = 1; first < rows.size(); first = end++) {
      while (end < rows.size() && !precedes(rows[first], rows[end])) {
        ++end;
      }
      sort(rows.subspan(first, end - first), position + 1);
    }
  }

  std::span<const ColumnView> columns_;
  std::span<const Direction> directions_;
};

} // namespace

std::vector<std::uint32_t> sort_rows(std::span<const ColumnView> columns,
                                     std::span<const Direction> directions) {
  std::vector<std::uint32_t> rows = all_rows(columns.front().rows);
  Sorter(columns, directions).sort(rows, 0);
  return rows;
}

} // namespace tailrace::index
