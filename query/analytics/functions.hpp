#pragma once

// The table functions of this folder. docs/analytics.md describes them.

#include <vector>

#include "tailrace/query/table_functions.hpp"

namespace tailrace::query {

TableFunction last_by_function();
/// `aj`, `raj`, `natural_join` and `exact_join`.
std::vector<TableFunction> join_functions();
TableFunction incremental_function();

} // namespace tailrace::query
