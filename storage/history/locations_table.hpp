#pragma once

// `.locations_table`: a list of every file of a table's history, which spares planning the
// directories. It is a cache. No answer depends on it, and a stale one is noticed and rewritten.

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/io/root.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::storage {

struct ListedFile {
  std::string name;
  std::string internal_partition;
  std::uint64_t size_bytes = 0;
  std::int64_t modified_nanos = 0;
  std::uint32_t schema_version = 0;
  std::vector<std::uint64_t> row_group_sizes;

  std::uint64_t rows() const;
  bool operator==(const ListedFile&) const = default;
};

/// Changes when a name in the directory does. All zeros when there is no directory.
struct DirectoryStamp {
  std::uint64_t inode = 0;
  std::int64_t modified_nanos = 0;

  bool operator==(const DirectoryStamp&) const = default;
};

struct ListedPartition {
  binlog::Partition partition;
  DirectoryStamp stamp;
  std::vector<ListedFile> files;
  /// Why its directory cannot be read; otherwise empty.
  std::string problem;
};

/// The partitions that have a directory, in no particular order. It lists none while the table is
/// fresh, and repairs a stale one where it may write.
std::vector<binlog::Partition> list_history_partitions(const io::Root& root,
                                                       const schema::Table& table);

/// Looks for changes in every partition, brings the table up to date and returns it, in order.
std::vector<ListedPartition> update_locations_table(const io::Root& root,
                                                    const schema::Table& table);
/// The same, believing nothing that the table held.
std::vector<ListedPartition> rebuild_locations_table(const io::Root& root,
                                                     const schema::Table& table);

/// One sentence for each way in which the table, the manifests and the files disagree. It changes
/// nothing.
std::vector<std::string> validate_locations_table(const io::Root& root, const schema::Table& table);

} // namespace tailrace::storage
