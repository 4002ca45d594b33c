#pragma once

// Any Relation as a DuckDB table function.

#include <duckdb/function/table_function.hpp>

#include "tailrace/query/sorted_rows.hpp"

namespace tailrace::query {

/// One use of a relation in a statement. A prepared statement keeps it after its snapshot has
/// ended, and binds again for each run.
struct ScanBinding final : duckdb::TableFunctionData {
  ScanBinding(duckdb::ClientContext& context, std::shared_ptr<const Relation> scanned);

  std::shared_ptr<const Relation> relation;
  ScanRequest request;
  /// What ORDER BY … LIMIT sorts by first. The units likeliest to have its rows are read first.
  std::optional<SortKey> top_key;
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry;
  std::weak_ptr<Snapshot> snapshot;
  /// Reset it after changing the relation or the request.
  mutable std::weak_ptr<const ScanPlan> planned;

  /// Null once the snapshot has ended.
  std::shared_ptr<const ScanPlan> plan() const;
  /// Nothing for the column that stands for no column, as in `count(*)`.
  std::optional<Field> field_of(duckdb::column_t column) const;

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<ScanBinding>(*this);
  }
  bool SupportStatementCache() const override { return false; }
};

/// The hidden fields, and one that stands for none.
duckdb::virtual_column_map_t virtual_columns(const Shape& shape);

/// Scans a ScanBinding. It has no arguments and no `bind`.
duckdb::TableFunction scan_function(const std::string& name);

/// Adds those of table_functions.hpp.
void register_table_functions(duckdb::DatabaseInstance& database);

} // namespace tailrace::query
