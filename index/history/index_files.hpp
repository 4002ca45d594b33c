#pragma once

// History's data indexes: for each Parquet file and index, a Parquet file that Deephaven can load,
// and beside it a summary with its bounds and checksums. docs/indexes.md gives the format.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/storage/history/history_reader.hpp"
#include "tailrace/storage/history/parquet_writer.hpp"

namespace tailrace::index {

inline constexpr std::uint64_t default_index_budget_bytes = std::uint64_t{256} << 20U;

/// Tells Deephaven where the table's indexes of a data file are. `file` has the paths that it will
/// have in history. Empty for a table without indexes.
storage::FooterEntries index_footer(const schema::Table& table, const storage::FileSnapshot& file);

/// Durably writes those of the table's indexes that the file lacks or has damaged, by reading its
/// key columns back from `file.path`. The caller holds the table's history lock, and the file has
/// no hidden rows. Returns how many it wrote. A smaller budget takes more passes.
std::size_t write_index_files(io::FileSystem& fs, const schema::Table& table,
                              const storage::FileSnapshot& file,
                              std::uint64_t budget_bytes = default_index_budget_bytes);

bool has_index_file(io::FileSystem& fs, const storage::FileSnapshot& file,
                    std::span<const schema::Column> keys);

/// Removes one index of a file, if it is there. Queries that have it open go on.
void remove_index_file(io::FileSystem& fs, const storage::FileSnapshot& file,
                       std::span<const schema::Column> keys);

/// Throws an Error that names an index file whose bytes are damaged. A missing one is no fault.
void check_index_files(io::FileSystem& fs, const schema::Table& table,
                       const storage::FileSnapshot& file);

/// One index of one data file. Its rows are the entries of data_index.hpp. Any thread may call it.
class IndexFile {
public:
  /// Null when the data file has no such index.
  static std::unique_ptr<IndexFile> open(io::FileSystem& fs, const storage::FileSnapshot& file,
                                         std::span<const schema::Column> keys);

  /// Its row groups, with their bounds.
  const storage::HistoryFile& summary() const { return summary_; }
  storage::MappedColumn read(std::size_t row_group, const schema::Column& column,
                             storage::RowRange range) const;
  void check_bytes() const;

private:
  io::Path path_;
  storage::HistoryFile summary_;
  std::optional<storage::HistoryReader> reader_;
};

} // namespace tailrace::index
