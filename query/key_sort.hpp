#pragma once

#include <vector>

#include "tailrace/index/sort_rows.hpp"
#include "tailrace/query/relation.hpp"

namespace tailrace::query {

struct SortKey {
  Field field = 0;
  index::Direction direction;
};

/// Units that give the input's rows in order, with only `fields`. The first `grouped` keys are
/// sorted as distinct tuples, so they should have few. The work starts when a unit is read,
/// and each can be read once.
std::vector<ScanUnit> sort_by_keys(const ScanPlan& input, const Shape& shape,
                                   std::vector<SortKey> order, std::size_t grouped,
                                   std::vector<Field> fields);

} // namespace tailrace::query
