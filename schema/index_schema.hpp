#pragma once

// The schema of `<Table>Index`. None is needed, since the Index table follows from its base; but
// Deephaven's folders have them.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/schema/problems.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

binlog::TableName index_table_name(const binlog::TableName& base);
/// Nothing when the name does not end in `Index`.
std::optional<binlog::TableName> base_table_name(const binlog::TableName& index);

/// Reports at `place` how a written Index schema differs from its base table's partition index.
void check_index_schema(const Table& base, const Table& index, const Place& place,
                        Problems& problems);

/// Gives the schema file a partition index on the columns, in place of any that it had, and leaves
/// the rest of its text alone. Writes the Index table's schema beside it, and returns both paths.
/// When it refuses, it has written neither.
std::vector<std::string> add_partition_index(const std::string& path,
                                             const std::vector<std::string>& columns);

} // namespace tailrace::schema
