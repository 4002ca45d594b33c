#include "tailrace/storage/bounds.hpp"

#include "tailrace/storage/vectorized.hpp"

namespace tailrace::storage {
namespace {

/// Written without branches, so that the compiler makes vector code of it.
template <class T>
[[gnu::always_inline]] inline Bounds dense_bounds(const binlog::ColumnView& column) {
  using Key = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 8, T, std::int64_t>;
  Key min = std::numeric_limits<Key>::max();
  Key max = std::numeric_limits<Key>::min();
  const binlog::ColumnView local = column;
  for (std::size_t row = 0; row < local.rows; ++row) {
    const auto key = static_cast<Key>(order_key(local.at<T>(row)));
    min = key < min ? key : min;
    max = key > max ? key : max;
  }
  return {order_key(min), order_key(max), false};
}

template <class T> Bounds sparse_bounds(const binlog::ColumnView& column) {
  const Bounds none;
  Bounds bounds;
  for (std::size_t row = 0; row < column.rows; ++row) {
    const bool is_null = column.is_null(row);
    if (binlog::is_text_v<T> && is_null) {
      bounds.has_nulls = true;
      continue;
    }
    const std::int64_t key = order_key(column.at<T>(row));
    bounds.widen({is_null ? none.min : key, is_null ? none.max : key, is_null});
  }
  return bounds;
}

template <class T> TAILRACE_VECTORIZED Bounds typed_bounds(const binlog::ColumnView& column) {
  return column.validity == nullptr ? dense_bounds<T>(column) : sparse_bounds<T>(column);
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
