#include "tailrace/query/plan_notes.hpp"

#include <fmt/format.h>

namespace tailrace::query {

std::string field_names(const Shape& shape, std::span<const Field> fields) {
  std::string names;
  for (const Field field : fields) {
    names += (names.empty() ? "" : ", ") + shape.fields[field].name;
  }
  return names;
}

void PlanNotes::add_to(ScanPlan& plan, const Shape& shape) const {
  if (!filtered.empty()) {
    plan.notes.emplace_back("Filter on", field_names(shape, filtered));
  }
  plan.notes.emplace_back("Reads", fmt::format("partitions: {}\nlocations: {}\nrows: {}",
                                               partitions, plan.locations().size(), plan.rows()));
  if (locations_asked > 0) {
    plan.notes.emplace_back("Partition index", fmt::format("({})\nskipped {} of {} locations",
                                                           field_names(shape, partition_index),
                                                           locations_skipped, locations_asked));
  }
  if (rows_out_of_bounds > 0) {
    plan.notes.emplace_back("Bounds", fmt::format("skipped {} rows", rows_out_of_bounds));
  }
  for (const auto& [keys, use] : data_indexes) {
    plan.notes.emplace_back(fmt::format("Data index ({})", field_names(shape, keys)),
                            use.rows_counted == 0
                                ? fmt::format("skipped {} rows", use.rows_skipped)
                                : fmt::format("counts for {} rows\nskipped {} rows",
                                              use.rows_counted, use.rows_skipped));
  }
}

} // namespace tailrace::query
