#pragma once

// ORDER BY on indexed keys: only the distinct keys are sorted, and each row is put with its key.

#include <memory>
#include <vector>

#include "tailrace/query/key_sort.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::query {

struct SortRequest {
  std::vector<SortKey> order;
  /// All that will be read.
  std::vector<Field> fields;
  std::uint64_t budget_bytes = 0;
};

/// The table's rows in order. `plan` is its scan. Null when no index has the first sort key, when
/// a sample shows the keys to be nearly unique, or when the work would not fit the budget.
std::shared_ptr<const Relation> sorted_by_index(std::shared_ptr<const TableRelation> table,
                                                const ScanPlan& plan, SortRequest request);

} // namespace tailrace::query
