#pragma once

namespace duckdb {
class DatabaseInstance;
} // namespace duckdb

namespace tailrace::query {

/// Lets GROUP BY, DISTINCT and ORDER BY use indexes, by changing the plans that DuckDB has made.
void register_rewrites(duckdb::DatabaseInstance& database);

} // namespace tailrace::query
