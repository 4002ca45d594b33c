#pragma once

#include <string>
#include <vector>

#include "tailrace/schema/problems.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// Makes a freshly parsed table the version after `previous`: columns keep their ids, and data
/// indexes follow what was created or dropped since. Reports every change under which stored rows
/// could not be read as they were. Returns the changes in words.
std::vector<std::string> succeed(const Table& previous, Table& next, Problems& problems);

} // namespace tailrace::schema
