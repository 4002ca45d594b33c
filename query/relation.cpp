#include "tailrace/query/relation.hpp"

#include <set>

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

Predicate within_bounds(const RowSource& source, const Shape& shape, const Predicate& predicate) {
  return predicate.reduce([&](Field field, const ValueSet& values) {
    if (const auto value = source.constant(field)) {
      return values.contains(*value, 0) ? Verdict::all : Verdict::none;
    }
    return values.judge(source.bounds(field), shape.fields[field].type);
  });
}

} // namespace tailrace::query
