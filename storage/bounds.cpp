#include "tailrace/storage/bounds.hpp"

#include "tailrace/binlog/validity_buffer.hpp"
#include "tailrace/storage/vectorized.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

template <class Key, class OrderKey>
Bounds as_bounds(const binlog::Extremes<Key>& found, OrderKey key_of) {
  return found.min <= found.max ? Bounds{key_of(found.min), key_of(found.max), found.has_nulls}
                                : Bounds{.has_nulls = true};
}

template <class T> TAILRACE_VECTORIZED Bounds typed_bounds(const ColumnView& view) {
  const ColumnView column = view; // a copy that stays in registers
  if constexpr (std::is_floating_point_v<T>) {
    // The bits have the numbers' order once those of negative ones are turned round.
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    const auto turned = [](Bits bits) {
      return bits ^ (bits < 0 ? std::numeric_limits<Bits>::max() : 0);
    };
    const auto number = [&](Bits bits) { return std::bit_cast<T>(turned(bits)); };
    const auto found =
        extremes_of(column, [&](std::size_t row) { return turned(column.at<Bits>(row)); });
    // A NaN with a sign comes out lowest, and hides the least number.
    if (found.min > found.max || !std::isnan(number(found.min))) {
      return as_bounds(found, [&](Bits bits) { return order_key(number(bits)); });
    }
  }
  using Key = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 8, T, std::int64_t>;
  const auto key_at = [&](std::size_t row) {
    return static_cast<Key>(order_key(column.at<T>(row)));
  };
  return as_bounds(extremes_of(column, key_at), order_key<Key>);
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
