#include "tailrace/query/relation.hpp"

#include <set>

#include "tailrace/io/parallel.hpp"

namespace tailrace::query {

std::vector<binlog::Type> types_of(const Shape& shape, std::span<const Field> fields) {
  std::vector<binlog::Type> types;
  for (const Field field : fields) {
    types.push_back(shape.fields[field].type);
  }
  return types;
}

std::vector<const storage::SourceSnapshot*> ScanPlan::locations() const {
  std::set<const storage::SourceSnapshot*> found;
  for (const ScanUnit& unit : units) {
    found.insert(unit.locations.begin(), unit.locations.end());
  }
  return {found.begin(), found.end()};
}

std::uint64_t ScanPlan::rows() const {
  std::uint64_t total = 0;
  for (const ScanUnit& unit : units) {
    total += unit.rows();
  }
  return total;
}

storage::Bounds ScanPlan::bounds(Field field) const {
  storage::Bounds all;
  for (const ScanUnit& unit : units) {
    all.widen(unit.source->bounds(field));
  }
  return all;
}

std::size_t ScanPlan::workers() const {
  // Each has tables of its own to merge afterwards, which small inputs are not worth.
  constexpr std::size_t rows_for_each_worker = 200'000;
  constexpr std::size_t max_workers = 8;
  const std::size_t cores = std::min(io::usable_cores(), max_workers);
  return std::clamp<std::size_t>(rows() / rows_for_each_worker, 1, cores);
}

Predicate within_bounds(const RowSource& source, const Shape& shape, const Predicate& predicate) {
  return predicate.reduce([&](Field field, const ValueSet& values) {
    if (const auto value = source.constant(field)) {
      return values.contains(*value, 0) ? Verdict::all : Verdict::none;
    }
    return values.judge(source.bounds(field), shape.fields[field].type);
  });
}

} // namespace tailrace::query
