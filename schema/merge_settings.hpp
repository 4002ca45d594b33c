#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

enum class Codec : std::uint8_t { zstd, snappy, gzip, lz4, uncompressed };

struct SortColumn {
  std::size_t column = 0; ///< a position in `Table::columns`
  bool is_descending = false;
};

/// What `MergeAttributes` and `Partitions` ask of a merge.
struct MergeSettings {
  Codec codec = Codec::zstd;
  /// The order within each group, ahead of row order.
  std::vector<SortColumn> sort;
  /// How many writable internal partitions the rows are spread over.
  std::uint32_t writable_partitions = 1;
  /// Whether Parquet's times carry the UTC flag.
  bool has_utc_flag = false;
};

const MergeSettings& merge_settings(const Table& table);

/// The columns that the table's `keyFormula` reads, as ascending positions in `Table::columns`.
/// Empty when all rows of a partition go to the same writable partition.
std::vector<std::size_t> key_formula_columns(const Table& table);

/// The writable partition of each row, counted from 0. `columns` has one view for each of
/// `key_formula_columns`. A row for which the formula is null goes to 0. Any thread may call it.
std::vector<std::uint32_t> evaluate_key_formula(const Table& table,
                                                const binlog::Partition& partition,
                                                std::span<const binlog::ColumnView> columns,
                                                std::size_t rows);

} // namespace tailrace::schema
