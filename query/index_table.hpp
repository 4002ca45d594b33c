#pragma once

#include <memory>
#include <string_view>

#include "tailrace/query/relation.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::query {

inline constexpr std::string_view index_table_suffix = "Index";

/// `<Table>Index`: each distinct tuple of the base table's partition index keys, once for each
/// location. A hand-written schema, when there is one, gives the order of the columns.
std::shared_ptr<const Relation> index_table(std::shared_ptr<const schema::Table> base,
                                            const schema::Table* declared);

} // namespace tailrace::query
