#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tailrace/query/relation.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::query {

/// `data_index()`: each distinct key, in order, with `row_count` and `row_set`. That lists where
/// its rows are in the table's row order, from 0. Any columns will do; an index makes it quick.
std::shared_ptr<const Relation> key_rows(std::shared_ptr<const schema::Table> table,
                                         const std::vector<std::string>& keys);

} // namespace tailrace::query
