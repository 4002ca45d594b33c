#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

struct Expression;

/// Where an import finds one column of the table.
struct ImportColumn {
  /// A stored or partitioning column, spelled as in the table.
  std::string name;
  /// Its name in the file; `name` unless the schema says otherwise.
  std::string source_name;
  /// `sourceType="CONSTANT"`: every row has the value given to the import.
  bool is_constant = false;
  /// The text to read in place of an empty cell.
  std::optional<std::string> default_text;
  /// What to read the cells as. It is the column's own type unless there is a formula.
  binlog::Type source_type;
  /// Null when the cells are the values.
  std::shared_ptr<const Expression> formula;
};

struct ImportSource {
  /// May be empty.
  std::string name;
  /// `CSV` or `JSON`. Sources of other types are left out, with a warning.
  std::string type;
  /// Between the elements of an array in one cell.
  std::string array_delimiter = ",";
  /// Columns that are not listed are found by their own names.
  std::vector<ImportColumn> columns;
};

/// In schema order.
const std::vector<ImportSource>& import_sources(const Table& table);

/// The values of a column that has a formula, from cells of its `source_type`. Throws an Error
/// for a value that the column cannot hold.
binlog::ColumnBuffer apply_formula(const ImportColumn& column, const binlog::ColumnView& cells);

} // namespace tailrace::schema
