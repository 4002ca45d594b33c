#include "tailrace/query/sorted_rows.hpp"

#include <deque>
#include <fmt/format.h>

#include "tailrace/query/batch.hpp"
#include "tailrace/query/plan_notes.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnView;

class SortedRelation final : public Relation {
public:
  SortedRelation(std::shared_ptr<const TableRelation> table, SortRequest request,
                 std::size_t grouped, index::IndexKeys keys)
      : table_(std::move(table)), request_(std::move(request)), grouped_(grouped),
        keys_(std::move(keys)) {}

  std::string name() const override { return table_->name(); }
  const Shape& shape() const override { return table_->shape(); }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    const ScanPlan input = table_->plan(snapshot, request);
    ScanPlan plan{sort_by_keys(input, shape(), request_.order, grouped_, request_.fields),
                  input.notes};
    plan.notes.emplace_back("Ordered by index", fmt::format("({})", field_names(shape(), keys_)));
    return plan;
  }

private:
  std::shared_ptr<const TableRelation> table_;
  SortRequest request_;
  std::size_t grouped_;
  index::IndexKeys keys_;
};

/// A few units from all over the plan, with rows that pass.
std::deque<Batch> sample_of(const ScanPlan& plan) {
  constexpr std::size_t sampled_units = 3;
  std::deque<Batch> sample;
  const std::size_t step = (plan.units.size() / sampled_units) + 1;
  for (std::size_t unit = step / 2; unit < plan.units.size(); unit += step) {
    if (sample.emplace_back(plan.units[unit]).count() == 0) {
      sample.pop_back();
    }
  }
  return sample;
}

bool has_few_keys(std::deque<Batch>& sample, std::span<const Field> fields) {
  constexpr std::size_t min_rows_for_each_key = 6;
  std::size_t keys = 0;
  std::size_t rows = 0;
  for (Batch& batch : sample) {
    index::TupleIds distinct(fields.size());
    distinct.ids_of(batch.columns(fields), batch.passing_rows());
    keys += distinct.size();
    rows += batch.count();
  }
  return keys * min_rows_for_each_key <= rows && rows > 0;
}

/// At worst every unit is held decoded, and one group has most of the rows.
std::uint64_t bytes_for_each_row(std::deque<Batch>& sample, const SortRequest& request) {
  constexpr std::size_t placing_bytes = 16;
  constexpr std::size_t sorting_bytes = 48;
  std::size_t most = 0;
  for (Batch& batch : sample) {
    std::size_t bytes = 0;
    for (const ColumnView& column : batch.columns(request.fields)) {
      bytes += size_bytes_of(column);
    }
    most = std::max(most, bytes / batch.rows());
  }
  return request.order.size() == 1 ? placing_bytes + most
                                   : placing_bytes + sorting_bytes + (2 * most);
}

} // namespace

std::shared_ptr<const Relation> sorted_by_index(std::shared_ptr<const TableRelation> table,
                                                const ScanPlan& plan, SortRequest request) {
  std::vector<Field> leading;
  for (const SortKey& key : request.order) {
    const binlog::Type type = table->shape().fields[key.field].type;
    if (type.is_array || type.scalar == binlog::Scalar::character) {
      return nullptr;
    }
    leading.push_back(key.field);
  }
  const std::vector<index::IndexKeys> indexes = index::data_indexes(*table->table());
  std::optional<std::deque<Batch>> sample;
  for (; !leading.empty(); leading.pop_back()) {
    const auto index = std::ranges::find_if(indexes, [&](const index::IndexKeys& keys) {
      return std::ranges::all_of(leading,
                                 [&](Field key) { return std::ranges::contains(keys, key); });
    });
    if (index == indexes.end() ||
        !has_few_keys(sample ? *sample : sample.emplace(sample_of(plan)), leading)) {
      continue;
    }
    if (plan.rows() > std::numeric_limits<std::uint32_t>::max() ||
        plan.rows() * bytes_for_each_row(*sample, request) > request.budget_bytes) {
      return nullptr;
    }
    return std::make_shared<SortedRelation>(std::move(table), std::move(request), leading.size(),
                                            *index);
  }
  return nullptr;
}

} // namespace tailrace::query
