#pragma once

// The one place where columns stored under an old schema become today's. Stored data names a
// column by id, so a rename or a drop needs nothing; this fills in added and widened columns.

#include <memory>
#include <optional>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::storage {

/// A view, with whatever had to be made to provide it.
struct MappedColumn {
  binlog::ColumnView view;
  /// Null when the view points into the stored column.
  std::shared_ptr<const void> owner;
};

/// `stored` as type `wanted`; all null when there is no stored column. `wanted` is the stored type
/// or a wider one: a larger integer, a float or double that holds it exactly, a decimal with as
/// many digits on both sides of the point, or arrays of those. Any other is an Error.
MappedColumn map_column(const std::optional<binlog::ColumnView>& stored, std::size_t rows,
                        binlog::Type wanted);

/// The bounds of a stored column, as order keys of type `wanted`.
Bounds map_bounds(const Bounds& bounds, binlog::Type stored, binlog::Type wanted);

} // namespace tailrace::storage
