#pragma once

#include <memory>
#include <string_view>

#include "tailrace/query/planner.hpp"

namespace tailrace::query {

/// A table's rows, with the fields of table_fields.hpp.
class TableRelation final : public Relation {
public:
  /// Only the rows that pass `scope` belong to it.
  explicit TableRelation(std::shared_ptr<const schema::Table> table, Tier tier = Tier::both,
                         Predicate scope = {});

  const std::shared_ptr<const schema::Table>& table() const { return table_; }

  std::string name() const override;
  const Shape& shape() const override { return shape_; }
  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override;
  std::vector<binlog::ColumnView> known_values(Snapshot& snapshot, Field field) const override;

private:
  std::shared_ptr<const schema::Table> table_;
  Tier tier_;
  Predicate scope_;
  Shape shape_;
};

/// What `Namespace.Table` means in SQL: a table, or the partition index of one. Null when neither.
std::shared_ptr<const Relation> find_relation(Snapshot& snapshot, std::string_view name);

/// A table that has rows of its own. Throws an Error for an Index table or an unknown name.
std::shared_ptr<const schema::Table> base_table(Snapshot& snapshot, std::string_view name);

} // namespace tailrace::query
