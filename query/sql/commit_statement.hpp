#pragma once

#include "tailrace/io/root.hpp"

namespace duckdb {
class DatabaseInstance;
} // namespace duckdb

namespace tailrace::query {

/// Adds `INCREMENTAL_TABLE_COMMIT id;`, which commits what the same session last read from the
/// cursor. It parses as an EXTENSION_STATEMENT.
void register_commit_statement(duckdb::DatabaseInstance& database, const io::Root& root);

/// That statement for an id, quoted.
std::string commit_statement(const std::string& id);

} // namespace tailrace::query
