#pragma once

// A root as DuckDB's default database: read-only, with a schema for each namespace.

#include <memory>

#include "tailrace/query/snapshot.hpp"

namespace duckdb {
class ClientContext;
class DatabaseInstance;
struct DBConfig;
} // namespace duckdb

namespace tailrace::query {

/// Open the database under this name.
inline constexpr const char* database_name = "tailrace";

/// Call the first before opening the database, and the second after.
void use_root_as_database(duckdb::DBConfig& config, const io::Root& root);
void resolve_shadowed_namespaces(duckdb::DatabaseInstance& database);

/// That of the running transaction.
std::shared_ptr<Snapshot> snapshot_of(duckdb::ClientContext& context);

} // namespace tailrace::query
