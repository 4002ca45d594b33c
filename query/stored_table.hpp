#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "tailrace/index/history/index_files.hpp"
#include "tailrace/index/live_index.hpp"
#include "tailrace/query/table_fields.hpp"
#include "tailrace/storage/history/history_reader.hpp"
#include "tailrace/storage/intraday/block.hpp"

namespace tailrace::query {

/// A partition, with its values as columns of one row.
struct PartitionValues {
  binlog::Partition partition;
  std::vector<storage::MappedColumn> columns;
};

/// One table in a Snapshot: its partitions and files, each opened once.
/// What it returns is valid while it is. Any thread may call it.
class StoredTable {
public:
  StoredTable(const io::Root& root, const schema::Table& table);

  const io::Root& root() const { return snapshot_.root(); }
  const schema::Table& table() const { return snapshot_.table(); }
  const Shape& shape() const { return shape_; }

  /// In row order, the partitions that may have rows that pass. None of them is opened.
  std::vector<const PartitionValues*> partitions(const Predicate& predicate);
  const storage::PartitionSnapshot& open(const PartitionValues& partition) const {
    return snapshot_.open(partition.partition);
  }
  /// What is left of a predicate within a partition, or within a source.
  Predicate within(const PartitionValues& partition, const Predicate& predicate) const;
  Predicate within(const storage::SourceSnapshot& source, const Predicate& predicate) const;
  /// Those that have rows, in all partitions.
  std::uint64_t count_locations();

  /// Every intraday block of the source, with the rows that it does not take from there.
  const std::vector<storage::Block>& blocks(const storage::SourceSnapshot& source);
  /// The source's stored partition index, if it has every key of the source's rows.
  const std::optional<std::vector<storage::Block>>&
  partition_index(const storage::SourceSnapshot& source);
  const storage::HistoryReader& reader(const storage::FileSnapshot& file);
  /// Null when the file lacks the index.
  const index::IndexFile* index_file(const storage::FileSnapshot& file,
                                     const index::IndexKeys& keys);
  const index::LiveIndex& live_index(const storage::SourceSnapshot& source,
                                     const index::IndexKeys& keys);

private:
  const PartitionValues& values_of(const binlog::Partition& partition);

  storage::TableSnapshot snapshot_;
  Shape shape_;
  std::mutex mutex_;
  bool is_listed_ = false;
  std::map<binlog::Partition, PartitionValues> partitions_;
  std::map<const storage::SourceSnapshot*, std::vector<storage::Block>> blocks_;
  std::map<const storage::SourceSnapshot*, std::optional<std::vector<storage::Block>>> indexes_;
  std::map<const storage::FileSnapshot*, storage::HistoryReader> readers_;
  std::map<std::pair<const void*, index::IndexKeys>, std::unique_ptr<index::IndexFile>>
      index_files_;
  std::map<std::pair<const void*, index::IndexKeys>, index::LiveIndex> live_indexes_;
};

} // namespace tailrace::query
