#pragma once

#include "tailrace/query/table_functions.hpp"

namespace tailrace::query {

/// `locations('NS.T')`: which rows each location has, by `_seq`. It reads no rows, so that a job
/// can divide a table among its workers cheaply.
TableFunction locations_function();

} // namespace tailrace::query
