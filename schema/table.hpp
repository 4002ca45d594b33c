#pragma once

// The validated model of a table. Everything past schema/ works from this, never from XML.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/binlog/types.hpp"

namespace tailrace::schema {

/// Stays with a column through renames, and is never given to another. Ids start at 1.
using ColumnId = std::uint32_t;

struct Column {
  ColumnId id = 0;
  std::string name;
  binlog::Type type;
  bool is_grouping = false;
  /// False for `symbolTable="None"`: the strings are never dictionary-coded.
  bool uses_symbol_table = true;
};

/// Its value is part of a location's name, as text, and is not stored with the rows.
struct PartitioningColumn {
  std::string name;
  binlog::Type type;
  /// Its place among all the table's columns, as `SELECT *` shows them.
  std::size_t position = 0;
};

enum class ImportStateKind : std::uint8_t { partition_index, last_by, row_counter };

struct ImportState {
  ImportStateKind kind = ImportStateKind::partition_index;
  std::vector<std::size_t> keys; ///< positions in `Table::columns`
};

struct Table {
  binlog::TableName name;
  /// Counts the deploys that changed the table, from 1.
  std::uint32_t version = 0;
  std::vector<PartitioningColumn> partitioning_columns;
  /// The stored columns, in schema order.
  std::vector<Column> columns;
  std::optional<std::size_t> time_column; ///< a position in `columns`
  std::string time_zone = "UTC";
  std::int32_t day_start_seconds = 0;
  std::vector<ImportState> import_states;
  /// Declared data indexes, as positions in `columns`.
  std::vector<std::vector<std::size_t>> data_indexes;
};

} // namespace tailrace::schema
