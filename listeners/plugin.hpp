#pragma once

// The boundary between the daemon and a generated listener.

#include <cstddef>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::listeners {

/// Takes the table columns of one frame.
class ColumnSink {
public:
  /// `column` is a position in `schema::Table::columns`, and `values` has that column's type and
  /// all the frame's rows. It is copied. Call it at most once a column; the others become null.
  virtual void append(std::size_t column, const binlog::ColumnView& values) = 0;

protected:
  ~ColumnSink() = default;
};

/// Turns the columns of one frame, in the order of the log's layout, into table columns. Many
/// threads call it at once. It throws an Error for a value that the table cannot hold.
using FrameListener = void (*)(const binlog::ColumnView* log_columns, std::size_t rows,
                               ColumnSink& sink);

} // namespace tailrace::listeners
