#pragma once

// A data index says where the rows with each key are. In both tiers it is a list of entries, one
// for each distinct key of some stretch of rows: the key columns, then the three below.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tailrace/index/key_table.hpp"
#include "tailrace/index/row_set.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::index {

/// Positions in `Table::columns`.
using IndexKeys = std::vector<std::size_t>;

/// The declared ones, then one for each grouping column and one for all of those together.
std::vector<IndexKeys> data_indexes(const schema::Table& table);

std::vector<schema::Column> key_columns(const schema::Table& table, const IndexKeys& keys);
std::vector<binlog::Type> types_of(std::span<const schema::Column> columns);
/// Tells one index from another through renames: the keys' ids, such as `2-5`.
std::string index_id(std::span<const schema::Column> keys);

/// The key's positions, encoded as in row_set.hpp.
const schema::Column& row_set_column();
/// How many positions that is, and in how many ranges.
const schema::Column& row_count_column();
const schema::Column& range_count_column();
std::vector<schema::Column> entry_columns(std::span<const schema::Column> keys);

/// Collects the entries of some rows in memory.
class IndexBuilder {
public:
  using Entries = std::span<const binlog::ColumnView>;

  explicit IndexBuilder(std::span<const schema::Column> keys);

  /// Row 0 of the columns is at `position`, after all rows so far.
  void add(std::span<const binlog::ColumnView> keys, std::uint64_t position);
  /// The same for only these ascending rows.
  void add(std::span<const binlog::ColumnView> keys, std::uint64_t position,
           std::span<const std::uint32_t> rows);
  std::size_t size() const { return keys_.size(); }
  /// Roughly, with what `finish` will need.
  std::uint64_t size_bytes();
  /// Gives the entries in the order of their keys, at most `part_entries` at a time.
  void finish(std::size_t part_entries, const std::function<void(Entries)>& take);

private:
  struct Entry {
    RowSetWriter positions;
    std::int64_t rows = 0;
    std::int64_t ranges = 0;
  };

  void extend(std::uint32_t key, PositionRange range);
  void close_range();

  KeyTable keys_;
  std::vector<Entry> entries_;
  std::uint64_t row_set_bytes_ = 0;
  /// The latest rows, which all have this key. The next may extend them.
  PositionRange open_;
  std::uint32_t open_key_ = 0;
};

} // namespace tailrace::index
