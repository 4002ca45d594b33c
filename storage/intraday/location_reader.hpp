#pragma once

// Reading the intraday store from any process. Hold an io::ReaderLease from before reading a
// state until its files have been mapped.

#include <optional>
#include <vector>

#include "tailrace/io/root.hpp"
#include "tailrace/storage/intraday/block.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::storage {

/// `<root>/intraday/<Namespace>/<Table>/<partition>/<source>`, each part escaped.
io::Path location_directory(const io::Root& root, const binlog::Location& location);
io::Path extent_path(const io::Path& directory, const Extent& extent);

/// Each lists one directory, and sorts in row order.
std::vector<binlog::TableName> list_intraday_tables(const io::Root& root);
std::vector<binlog::Partition> list_intraday_partitions(const io::Root& root,
                                                        const binlog::TableName& table);
std::vector<binlog::Location> list_intraday_locations(const io::Root& root,
                                                      const binlog::TableName& table,
                                                      const binlog::Partition& partition);

/// What queries see: every transaction published since the machine started, else the checkpoint.
/// A location without rows has the empty state. Throws an Error that names a damaged file.
LocationState read_visible_state(const io::Root& root, const binlog::Location& location);
/// The checkpoint, for showing. Its writer may not have synced its name yet, or have failed to.
LocationState read_checkpoint(const io::Root& root, const binlog::Location& location);
/// The checkpoint, made sure to survive a power loss, for acting on. Its files may be read under a
/// lease like any other state's.
LocationState read_durable_state(const io::Root& root, const binlog::Location& location);

/// Throws an Error that names a file of the state that is missing or cut short. It reads none.
void check_extent_sizes(const io::Root& root, const binlog::Location& location,
                        const LocationState& state);

/// Maps the extents and lists their blocks. For rows pass `state.row_extents()`.
std::vector<Block> read_blocks(const io::Root& root, const binlog::Location& location,
                               const std::vector<Extent>& extents);

} // namespace tailrace::storage
