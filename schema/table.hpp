#pragma once

// The validated model of a table. Everything past schema/ works from this, never from XML.

#include <cstdint>
#include <memory>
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

/// What few callers need: log formats, merge settings, validation rules and import sources. Each
/// has a header with a function that takes the Table.
struct Declarations;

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
  /// Distinct, and at most one of them is a partition index.
  std::vector<ImportState> import_states;
  /// Declared data indexes, as positions in `columns`.
  std::vector<std::vector<std::size_t>> data_indexes;
  /// Set on a hand-written `<Base>Index` schema whose base table has a partition index. Such a
  /// table has no rows of its own. Its columns are `InternalPartition` and the keys, in any order.
  std::optional<binlog::TableName> index_of;
  /// Null means the defaults.
  std::shared_ptr<const Declarations> declarations;

  /// A position in `columns`. Names match whatever their case, as in SQL.
  std::optional<std::size_t> find_column(std::string_view column_name) const;
  std::optional<std::size_t> find_column(ColumnId id) const;
  /// The same, with an Error that suggests a name.
  std::size_t column_position(std::string_view column_name) const;
  /// A position in `partitioning_columns`.
  std::optional<std::size_t> find_partitioning_column(std::string_view column_name) const;
  /// Positions in `columns`, ascending.
  std::vector<std::size_t> grouping_columns() const;
  /// Null when the table has none.
  const ImportState* partition_index() const;
};

} // namespace tailrace::schema
