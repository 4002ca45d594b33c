#pragma once

// The two files of `.locations_table`: a Parquet table for other programs, and a sealed record of
// the same rows with what tells whether they are stale.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/storage/history/locations_table.hpp"

namespace tailrace::storage {

struct ListedDirectory {
  std::string path; ///< relative to the table's directory
  DirectoryStamp stamp;
};

struct Locations {
  /// Those above the partitions'.
  std::vector<ListedDirectory> directories;
  std::vector<ListedPartition> partitions;
  /// Of the Parquet table.
  std::uint64_t table_checksum = 0;
};

io::Path locations_parquet_path(const io::Root& root, const binlog::TableName& table);

/// Nothing when the record is missing or damaged.
std::optional<Locations> load_locations(const io::Root& root, const binlog::TableName& table);
/// The directory `.locations_table` exists, and the caller alone writes to it.
Locations store_locations(const io::Root& root, const schema::Table& table, Locations locations);
/// Whether the Parquet table is the one that was stored with these locations.
bool has_intact_parquet(const io::Root& root, const binlog::TableName& table,
                        const Locations& locations);

} // namespace tailrace::storage
