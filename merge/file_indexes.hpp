#pragma once

// The data indexes of a Parquet file, as a merge makes them.

#include "tailrace/storage/history/parquet_writer.hpp"
#include "tailrace/storage/history/snapshot.hpp"

namespace tailrace::merge {

/// What the footer of a new data file says of its indexes. `file` has the paths that it will have
/// in history, and no rows yet.
storage::FooterEntries index_footer_entries(const schema::Table& table,
                                            const storage::FileSnapshot& file);

/// Writes the indexes of a complete file, which may still be staged, into its `index_directory`.
void write_file_indexes(const io::Root& root, const schema::Table& table,
                        const storage::FileSnapshot& file);

} // namespace tailrace::merge
