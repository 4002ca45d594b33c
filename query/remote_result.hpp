#pragma once

// What a client of a server needs of the local engine: to tell statements apart, and to write rows.

#include <string>
#include <vector>

#include "tailrace/query/arrow_rows.hpp"
#include "tailrace/query/engine.hpp"

namespace tailrace::query {

/// The text of each statement. Throws an Error for bad syntax.
std::vector<std::string> split_statements(Session& session, const std::string& sql);

/// Whether the last token is a semicolon, outside any string or comment.
bool ends_statement(const std::string& sql);

/// Rows from elsewhere as a Result. In csv and json, a batch is written before the next is asked
/// for. Its statistics are zero.
Result to_result(Session& session, ArrowRows rows);

} // namespace tailrace::query
