#include "tailrace/query/snapshot.hpp"

#include "tailrace/query/stored_table.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {

Snapshot::Snapshot(io::Root root, schema::Catalog& catalog, Allowance allowance)
    : root_(std::move(root)), catalog_(&catalog), allowance_(std::move(allowance)) {
  catalog.refresh();
  tables_ = catalog.tables();
}

std::shared_ptr<const schema::Table> Snapshot::find(std::string_view name) {
  const auto known = std::ranges::find_if(
      tables_, [&](const auto& table) { return schema::same_name(table.text(), name); });
  if (known == tables_.end()) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  auto& table = schemas_[*known];
  if (!table) {
    table = catalog_->current(*known);
  }
  return table;
}

std::shared_ptr<const schema::Table> Snapshot::get(std::string_view name) {
  const auto table = find(name);
  return table ? table : catalog_->get(name);
}

StoredTable& Snapshot::open(const std::shared_ptr<const schema::Table>& table) {
  const std::scoped_lock lock(mutex_);
  auto& stored = opened_[table->name];
  if (!stored) {
    stored = std::make_shared<StoredTable>(root_, *table);
  }
  return *stored;
}

std::uint64_t Snapshot::count_locations() {
  const std::scoped_lock lock(mutex_);
  std::uint64_t count = 0;
  for (const auto& [name, stored] : opened_) {
    count += stored ? stored->count_locations() : 0;
  }
  return count;
}

void Snapshot::keep(std::shared_ptr<const void> object) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(std::move(object));
}

} // namespace tailrace::query
