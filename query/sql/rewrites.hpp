#pragma once

namespace duckdb {
class DatabaseInstance;
class LogicalOperator;
} // namespace duckdb

namespace tailrace::query {

/// Lets GROUP BY, DISTINCT and ORDER BY use indexes, by changing the plans that DuckDB has made.
void register_rewrites(duckdb::DatabaseInstance& database);

/// Gives one operator's arithmetic, `min` and `max` on doubles faster code.
void use_own_kernels(duckdb::LogicalOperator& node);

} // namespace tailrace::query
