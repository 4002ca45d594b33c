#pragma once

// The partition index: each distinct key tuple of a location, once, in order of first appearance.

#include <optional>
#include <vector>

#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::index {

/// The key columns of the table's partition index; empty when it has none.
std::vector<schema::Column> partition_index_keys(const schema::Table& table);

/// The tuples, as blocks with the key columns under their own ids. They cover every row that the
/// state has, and outlive a purge. Nothing when the location was last written with other keys,
/// or when the index was built after a purge.
std::optional<std::vector<storage::Block>>
stored_partition_index(const io::Root& root, const binlog::Location& location,
                       const storage::LocationState& state,
                       const std::vector<schema::Column>& keys);

/// Compares the stored tuples with the rows, and says what is wrong, if anything.
std::optional<std::string> check_partition_index(const io::Root& root,
                                                 const binlog::Location& location,
                                                 const storage::LocationState& state,
                                                 const std::vector<schema::Column>& keys);

class ImportState;
std::unique_ptr<ImportState> make_partition_index(const std::vector<schema::Column>& keys);

} // namespace tailrace::index
