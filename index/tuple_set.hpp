#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::index {

/// The distinct tuples of some key columns, compared as TupleIds does. It is for keeping many for
/// a long time: each takes its own bytes, one more for each key, and 11 to 22 besides.
/// Use it from one thread at a time.
class TupleSet {
public:
  TupleSet();
  ~TupleSet();

  std::size_t size() const;
  /// The rows whose tuples were not seen before. Each key keeps its type from call to call.
  std::vector<std::uint32_t> add(std::span<const binlog::ColumnView> keys);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::index
