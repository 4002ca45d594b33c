#pragma once

// Stored rows and index entries as RowSources with the fields of table_fields.hpp. Each is valid
// while its StoredTable is.

#include "tailrace/query/stored_table.hpp"

namespace tailrace::query {

PartitionValues partition_values(const schema::Table& table, const binlog::Partition& partition);

/// A block of rows, of the partition index, or of the entries of a data index.
std::shared_ptr<const RowSource> block_rows(const StoredTable& table,
                                            const PartitionValues& partition,
                                            const storage::SourceSnapshot& source,
                                            const storage::Block& block, bool is_entries = false);

/// Without the file's hidden rows.
std::shared_ptr<const RowSource> row_group_rows(StoredTable& table,
                                                const PartitionValues& partition,
                                                const storage::FileSnapshot& file,
                                                std::size_t row_group);

std::shared_ptr<const RowSource> index_file_rows(const StoredTable& table,
                                                 const PartitionValues& partition,
                                                 const index::IndexFile& file,
                                                 std::size_t row_group);

} // namespace tailrace::query
