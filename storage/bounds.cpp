#include "tailrace/storage/bounds.hpp"

#include "tailrace/binlog/validity_buffer.hpp"
#include "tailrace/storage/vectorized.hpp"

namespace tailrace::storage {
namespace {

/// Written without branches, so that the compiler makes vector code of it.
template <class T, class Flag>
[[gnu::always_inline]] inline Bounds flagged_bounds(const binlog::ColumnView column, Flag flag_of) {
  using Key = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 8, T, std::int64_t>;
  using Limits = std::numeric_limits<Key>;
  Key min = Limits::max();
  Key max = Limits::min();
  std::int8_t all = -1;
  for (std::size_t row = 0; row < column.rows; ++row) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is to fill the mask
    const auto mask = static_cast<Key>(flag_of(row));
    const auto key = static_cast<Key>(order_key(column.at<T>(row))) & mask;
    min = std::min(min, static_cast<Key>(key | (Limits::max() & ~mask)));
    max = std::max(max, static_cast<Key>(key | (Limits::min() & ~mask)));
    all = static_cast<std::int8_t>(all & flag_of(row));
  }
  return min <= max ? Bounds{order_key(min), order_key(max), all == 0} : Bounds{.has_nulls = true};
}

template <class T> TAILRACE_VECTORIZED Bounds typed_bounds(const binlog::ColumnView& column) {
  if (column.validity == nullptr) {
    return flagged_bounds<T>(column, [](std::size_t) { return std::int8_t{-1}; });
  }
  Bounds bounds;
  each_flagged_stretch(column, [&](std::size_t first, std::size_t count,
                                   const auto& flags) __attribute__((always_inline)) {
    bounds.widen(
        flagged_bounds<T>(column.slice(first, count), [&](std::size_t row) { return flags[row]; }));
  });
  return bounds;
}

} // namespace

Bounds bounds_of(const binlog::ColumnView& column) {
  if (column.rows == 0) {
    return {};
  }
  if (column.type.is_array) {
    Bounds bounds = Bounds::unknown();
    bounds.has_nulls = column.validity != nullptr;
    return bounds;
  }
  if (column.codes != nullptr) {
    Bounds bounds = bounds_of(column.dictionary());
    bounds.has_nulls = column.validity != nullptr;
    return bounds;
  }
  return binlog::visit(column.type.scalar,
                       [&](auto zero) { return typed_bounds<decltype(zero)>(column); });
}

} // namespace tailrace::storage
