#include "tailrace/query/table_relation.hpp"

#include "tailrace/query/index_table.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

/// The table whose partition index has this name, or null.
std::shared_ptr<const schema::Table> indexed_table(Snapshot& snapshot, std::string_view name) {
  const std::size_t length = name.size() - std::min(name.size(), index_table_suffix.size());
  if (!schema::same_name(name.substr(length), index_table_suffix)) {
    return nullptr;
  }
  const auto declared = snapshot.find(name);
  const auto base =
      !declared || declared->index_of ? snapshot.find(name.substr(0, length)) : nullptr;
  return base && base->partition_index() != nullptr ? base : nullptr;
}

} // namespace

TableRelation::TableRelation(std::shared_ptr<const schema::Table> table, Tier tier, Predicate scope)
    : table_(std::move(table)), tier_(tier), scope_(std::move(scope)),
      shape_(table_shape(*table_)) {}

std::string TableRelation::name() const { return table_->name.text(); }

ScanPlan TableRelation::plan(Snapshot& snapshot, const ScanRequest& request) const {
  ScanRequest scoped = request;
  scoped.filter = Predicate::all_of({scope_, request.filter});
  return plan_table(snapshot.open(table_), scoped, tier_);
}

std::vector<binlog::ColumnView> TableRelation::known_values(Snapshot& snapshot, Field field) const {
  std::vector<binlog::ColumnView> values;
  if (is_partition_field(*table_, field)) {
    for (const PartitionValues* partition : snapshot.open(table_).partitions({})) {
      values.push_back(partition->columns[field - partition_field(*table_, 0)].view);
    }
  }
  return values;
}

std::shared_ptr<const Relation> find_relation(Snapshot& snapshot, std::string_view name) {
  const auto table = snapshot.find(name);
  if (const auto base = indexed_table(snapshot, name)) {
    return index_table(base, table.get());
  }
  return table ? std::make_shared<TableRelation>(table) : nullptr;
}

std::shared_ptr<const schema::Table> base_table(Snapshot& snapshot, std::string_view name) {
  if (const auto base = indexed_table(snapshot, name)) {
    throw Error("this is the partition index of " + base->name.text() + ", not a stored table",
                std::string(name), "select from it by its name");
  }
  return snapshot.get(name);
}

} // namespace tailrace::query
