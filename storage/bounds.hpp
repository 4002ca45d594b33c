#pragma once

// Minimum and maximum of some rows, in one form for every type.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::storage {

/// Keeps SQL's order, loosely: `a <= b` implies `order_key(a) <= order_key(b)`. So strict
/// comparisons of keys can rule rows out, and equal keys prove nothing.
///
/// Integers and times are their own key. NaN is above every number, -0 equals 0, and a float has
/// the key of the same double. Text is cut to eight bytes, and a decimal is clamped.
template <class T> std::int64_t order_key(T value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if constexpr (binlog::is_text_v<T>) {
    const std::uint64_t prefix = io::load_short(value);
    return static_cast<std::int64_t>(std::byteswap(prefix)) ^ Limits::min();
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(value) + 0.0);
    return std::isnan(value) ? Limits::max() : bits ^ (bits < 0 ? Limits::max() : 0);
  } else if constexpr (sizeof(T) > sizeof(std::int64_t)) {
    return static_cast<std::int64_t>(std::clamp<T>(value, Limits::min(), Limits::max()));
  } else {
    return static_cast<std::int64_t>(value);
  }
}

struct Bounds {
  /// Order keys of the values that are not null. With none, `min` is above `max`.
  std::int64_t min = std::numeric_limits<std::int64_t>::max();
  std::int64_t max = std::numeric_limits<std::int64_t>::min();
  bool has_nulls = false;

  bool has_values() const { return min <= max; }
  void widen(const Bounds& other) {
    *this = {std::min(min, other.min), std::max(max, other.max), has_nulls || other.has_nulls};
  }
  /// Bounds that rule nothing out.
  static Bounds unknown() { return {Bounds{}.max, Bounds{}.min, true}; }
};

/// Arrays are bounded by nothing but `has_nulls`.
Bounds bounds_of(const binlog::ColumnView& column);

} // namespace tailrace::storage
