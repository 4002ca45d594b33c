#pragma once

// DuckDB's filters as Predicates.

#include <functional>
#include <optional>

#include "tailrace/query/relation.hpp"

namespace duckdb {
class ClientContext;
class Expression;
class TableFilter;
} // namespace duckdb

namespace tailrace::query {

struct Translation {
  /// Passes every row that the filter passes.
  Predicate predicate;
  /// And no other.
  bool is_exact = false;
};

/// What the column references of an expression mean.
struct ExpressionScope {
  const Shape& shape;
  /// Nothing for any other kind of expression.
  std::function<std::optional<Field>(const duckdb::Expression&)> field_of;
  /// See `Relation::known_values`.
  std::function<std::vector<binlog::ColumnView>(Field)> known_values;
};

Translation translate(duckdb::ClientContext& context, const duckdb::Expression& filter,
                      const ExpressionScope& scope);

/// An optional filter is never exact. One that tightens while the query runs is taken as it is now.
Translation translate(const duckdb::TableFilter& filter, const Shape& shape, Field field);

} // namespace tailrace::query
