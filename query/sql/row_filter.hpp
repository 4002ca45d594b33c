#pragma once

#include <string>

#include "tailrace/query/relation.hpp"
#include "tailrace/query/row_filter.hpp"

namespace duckdb {
class ClientContext;
} // namespace duckdb

namespace tailrace::query {

/// Binds one SQL condition on the shape's columns, inside a transaction. It may hold no subquery,
/// aggregate or function with side effects. Throws what DuckDB throws for a bad one.
RowFilter compile_row_filter(duckdb::ClientContext& context, const Shape& shape,
                             const std::string& condition);

} // namespace tailrace::query
