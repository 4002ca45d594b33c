#pragma once

// The last-by ImportState. Its blocks are copies of whole rows, among which are each key's latest
// by time and its last in row order. There are at most a few for each key, however many rows came.

#include <memory>
#include <optional>
#include <vector>

#include "tailrace/index/import_state.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::index {

/// Where the copies keep their `_seq`.
const schema::Column& copied_seq_column();

/// `keys` are positions in the table's columns.
std::unique_ptr<ImportState> make_last_by_state(const schema::Table& table,
                                                const std::vector<std::size_t>& keys);

/// The copies, which outlive a purge. Nothing unless they account for every row that the location
/// has had.
std::optional<std::vector<storage::Block>>
stored_last_by_rows(const io::Root& root, const binlog::Location& location,
                    const storage::LocationState& state, const schema::Table& table,
                    const std::vector<std::size_t>& keys);

} // namespace tailrace::index
