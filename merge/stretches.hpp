#pragma once

// Stored rows of either tier, in pieces that threads can read independently.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tailrace/storage/history/history_reader.hpp"

namespace tailrace::merge {

/// A block or a row group. It may be read while the snapshot that it came from lives.
struct Stretch {
  /// An upper limit, where replaced rows are left out.
  std::uint64_t rows = 0;
  /// Maps a block's file anew, so that what has been read does not stay resident. Not for row
  /// groups.
  std::function<io::Mapping()> map_file;
  std::function<storage::HistoryRows(const io::Mapping&, std::span<const schema::Column>)> read_in;

  io::Mapping map() const { return map_file ? map_file() : io::Mapping{}; }
  /// Gives the columns, which may include `_source` and `_seq`.
  storage::HistoryRows read(std::span<const schema::Column> columns) const {
    return read_in(map(), columns);
  }
};

/// The intraday rows of a source that are numbered in [first_row, end_row), in order.
std::vector<Stretch> intraday_stretches(const io::Root& root, const storage::SourceSnapshot& source,
                                        std::uint64_t first_row, std::uint64_t end_row);
std::vector<Stretch> file_stretches(io::FileSystem& fs, const storage::FileSnapshot& file);

std::uint64_t count_rows(std::span<const Stretch> stretches);

/// The columns of a data file: the table's, `_source` and `_seq`.
std::vector<schema::Column> file_columns(const schema::Table& table);

} // namespace tailrace::merge
