#pragma once

// One table over both tiers: each row once, whatever merge, purge or replace runs meanwhile.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/io/locks.hpp"
#include "tailrace/storage/history/manifest.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::storage {

/// One source of a partition, whichever tiers hold its rows.
struct SourceSnapshot {
  binlog::Location location;
  /// Its ledger and partition index outlive a purge. Empty when intraday never had the source.
  LocationState state;
  /// The rows to take from intraday are those numbered in [first_row, end_row); often none. The
  /// state's blocks may start earlier. Every row of the source is numbered below `end_row`.
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
  /// The rows numbered below this were replaced.
  std::uint64_t replaced_below = 0;
  /// Its rows in the partition's files; at most this many where a file has hidden rows.
  std::uint64_t history_rows = 0;

  std::uint64_t intraday_rows() const { return end_row - first_row; }
  /// Whether the state's partition index has every key of the source's rows, and so may prune.
  bool is_covered_by_state() const { return state.end_row >= end_row; }
  /// Whether it has exactly those keys. Otherwise the Index table must be made from the rows.
  bool is_equal_to_state() const {
    return is_covered_by_state() && replaced_below == 0 &&
           history_rows + intraday_rows() == state.end_row;
  }
};

/// One Parquet file of a partition. Read it with a HistoryReader.
struct FileSnapshot {
  /// Points into the PartitionSnapshot's manifest.
  const HistoryFile* file = nullptr;
  io::Path path;
  /// Where it is kept for its readers once it has left `path`.
  io::Path retired_path;
  /// The directory of its data indexes, which goes when the file does.
  io::Path index_directory;
  /// Replaced rows that it still holds, for the moment until it is written anew. A HistoryReader
  /// leaves them out, so that such a file's row counts are upper limits and its row positions, and
  /// with them its data indexes, are of no use.
  std::vector<binlog::Replacement> hidden;
};

/// A partition's rows are those of its files and those that its sources take from intraday.
struct PartitionSnapshot {
  binlog::Partition partition;
  std::vector<SourceSnapshot> sources; ///< in row order
  /// Without those whose every row was replaced.
  std::vector<FileSnapshot> files;
  /// Never null; empty when the partition has no history.
  std::shared_ptr<const Manifest> manifest;

  const SourceSnapshot* find_source(std::string_view source) const;
};

/// Which intraday state a snapshot is made from.
enum class Rows : std::uint8_t { visible, durable };

/// How a reader finds a file of a partition. `file` must outlive the result.
FileSnapshot locate_file(const io::Root& root, const schema::Table& table,
                         const binlog::Partition& partition, const HistoryFile& file);

/// Holds a reader's lease, so whatever it names can be read for as long as it lives. Each partition
/// is fixed when it is first opened. Any thread may call it.
class TableSnapshot {
public:
  /// Reads nothing yet.
  TableSnapshot(const io::Root& root, schema::Table table, Rows rows = Rows::visible);

  const io::Root& root() const { return root_; }
  const schema::Table& table() const { return table_; }

  /// The partitions of both tiers, in order; some may turn out to have no rows. It reads the
  /// locations table and lists the table's intraday directory, once.
  const std::vector<binlog::Partition>& partitions() const;

  /// Needs no call of `partitions`, so a query that names its day costs the same however many
  /// there are. A partition that does not exist is empty. Throws an Error that names the file when
  /// history was changed by hand in a way that would make an answer wrong.
  const PartitionSnapshot& open(const binlog::Partition& partition) const;

private:
  io::Root root_;
  schema::Table table_;
  Rows rows_;
  io::ReaderLease lease_;
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<binlog::Partition>> partitions_;
  mutable std::map<binlog::Partition, PartitionSnapshot> opened_;
};

} // namespace tailrace::storage
