#pragma once

// A condition given as SQL text, for rows that are chosen before DuckDB sees them.

#include <functional>

#include "tailrace/query/predicate.hpp"

namespace tailrace::query {

class Batch;

struct RowFilter {
  /// Passes every row that the condition passes, so it can prune.
  Predicate predicate;
  /// Empty when the predicate says it all. Otherwise it gives those of a batch's passing rows that
  /// meet the condition. Any thread may call it, while the session that made it lasts.
  std::function<std::vector<std::uint32_t>(Batch&)> select;
};

} // namespace tailrace::query
