#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tailrace/query/relation.hpp"

namespace tailrace::query {

/// `A, B`.
std::string field_names(const Shape& shape, std::span<const Field> fields);

/// What planning a table's scan has decided, for EXPLAIN.
struct PlanNotes {
  struct IndexUse {
    std::uint64_t rows_skipped = 0;
    std::uint64_t rows_counted = 0;
  };

  std::vector<Field> filtered;
  std::size_t partitions = 0;
  std::vector<Field> partition_index;
  std::size_t locations_asked = 0;
  std::size_t locations_skipped = 0;
  std::uint64_t rows_out_of_bounds = 0;
  /// By their keys.
  std::map<std::vector<Field>, IndexUse> data_indexes;

  void add_to(ScanPlan& plan, const Shape& shape) const;
};

} // namespace tailrace::query
