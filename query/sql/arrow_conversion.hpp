#pragma once

// Between DuckDB's rows and Arrow's record batches.

#include <duckdb/common/types/value.hpp>

#include "tailrace/query/arrow_rows.hpp"
#include "tailrace/query/engine.hpp"

namespace duckdb {
class ClientContext;
} // namespace duckdb

namespace tailrace::query {

std::shared_ptr<arrow::Schema> arrow_schema(duckdb::ClientContext& context,
                                            const duckdb::vector<duckdb::LogicalType>& types,
                                            const duckdb::vector<std::string>& names);

/// The first row, with its columns' names. A time with a zone becomes UTC, as the tables' are.
duckdb::child_list_t<duckdb::Value> row_values(Session& session, const ArrowBatch& batch);

/// In batches small enough for many clients to hold one each.
ArrowRows arrow_rows(Result result);

} // namespace tailrace::query
