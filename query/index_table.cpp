#include "tailrace/query/index_table.hpp"

#include "tailrace/index/key_table.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/planner.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/stored_rows.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

/// The distinct values that the plan's rows have in these fields.
std::shared_ptr<const RowSource> distinct_rows(const ScanPlan& plan, const Shape& shape,
                                               const std::vector<Field>& fields) {
  const auto keys = std::make_shared<index::KeyTable>(types_of(shape, fields));
  for (const ScanUnit& unit : plan.units) {
    if (Batch batch(unit); batch.count() > 0) {
      keys->add(batch.columns(fields), batch.passing_rows());
    }
  }
  std::vector<storage::MappedColumn> columns(shape.fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    columns[fields[i]] = {keys->columns()[i], keys};
  }
  return memory_rows(std::move(columns), keys->size());
}

/// It has the base table's fields, and shows only those of the index.
class IndexTable final : public Relation {
public:
  IndexTable(std::shared_ptr<const schema::Table> base, const schema::Table* declared)
      : base_(std::move(base)), shape_(table_shape(*base_)) {
    shape_.fields[source_field(*base_)].name = "InternalPartition";
    shape_.hidden.clear();
    shape_.shown.clear();
    for (Field field = partition_field(*base_, 0); field <= source_field(*base_); ++field) {
      shape_.shown.push_back(field);
    }
    shape_.shown.append_range(base_->partition_index()->keys);
    if (declared != nullptr) {
      const Shape wanted = table_shape(*declared);
      std::ranges::stable_sort(shape_.shown, {}, [&](Field field) {
        return std::ranges::find_if(wanted.shown, [&](Field other) {
          return schema::same_name(wanted.fields[other].name, shape_.fields[field].name);
        });
      });
    }
  }

  std::string name() const override { return base_->name.text().append(index_table_suffix); }
  const Shape& shape() const override { return shape_; }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    StoredTable& table = snapshot.open(base_);
    ScanPlan plan;
    for (const PartitionValues* partition : table.partitions(request.filter)) {
      add_partition(plan, table, *partition, request);
    }
    return plan;
  }

private:
  void add_partition(ScanPlan& plan, StoredTable& table, const PartitionValues& partition,
                     const ScanRequest& request) const {
    std::vector<Key> unindexed;
    std::vector<const storage::SourceSnapshot*> locations;
    for (const storage::SourceSnapshot& source : table.open(partition).sources) {
      const Predicate filter = table.within(source, request.filter);
      if (filter.is_never() || source.history_rows + source.intraday_rows() == 0) {
        continue;
      }
      const auto& blocks = request.uses_indexes && source.is_equal_to_state()
                               ? table.partition_index(source)
                               : no_blocks_;
      if (!blocks) {
        unindexed.emplace_back(source.location.source);
        locations.push_back(&source);
        continue;
      }
      for (const storage::Block& block : *blocks) {
        plan.units.push_back({.source = block_rows(table, partition, source, block),
                              .filter = filter,
                              .locations = {&source}});
      }
    }
    if (unindexed.empty()) {
      return;
    }
    const auto sources = Predicate::test(source_field(*base_), ValueSet::one_of(unindexed));
    const ScanPlan rows = plan_partition(table, partition,
                                         {.filter = Predicate::all_of({sources, request.filter}),
                                          .uses_indexes = request.uses_indexes});
    const auto compute = [rows, shape = shape_] { return distinct_rows(rows, shape, shape.shown); };
    plan.units.push_back({.source = deferred_rows(rows.rows(), compute), .locations = locations});
  }

  std::shared_ptr<const schema::Table> base_;
  Shape shape_;
  std::optional<std::vector<storage::Block>> no_blocks_;
};

} // namespace

std::shared_ptr<const Relation> index_table(std::shared_ptr<const schema::Table> base,
                                            const schema::Table* declared) {
  return std::make_shared<IndexTable>(std::move(base), declared);
}

} // namespace tailrace::query
