#pragma once

// The parts of a table that only schema/ and codegen/ look at directly.

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/schema/import_source.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/schema/merge_settings.hpp"
#include "tailrace/schema/problems.hpp"
#include "tailrace/schema/schema_file.hpp"

namespace tailrace::schema {

/// With neither member set, all rows of a partition stay together.
struct KeyFormula {
  /// Positions in `Table::columns`, for the built-in formulas.
  std::vector<std::size_t> hashed_columns;
  /// Gives a long. Its variables are the stored columns, the partitioning columns, and then the
  /// day of the year.
  std::optional<Expression> expression;
};

struct ValidationRule {
  enum class Kind : std::uint8_t { not_null, between, ascending, descending, size };

  Kind kind = Kind::not_null;
  /// The element's name, for messages.
  std::string name;
  std::size_t column = 0;
  std::vector<std::size_t> group_by;
  bool is_strict = false;
  long double min = -std::numeric_limits<long double>::infinity();
  long double max = std::numeric_limits<long double>::infinity();
  bool skips_nan = false;
  bool skips_infinity = false;
};

struct ColumnOrigin {
  Place place;
  /// Empty without the attribute.
  std::string renamed_from;
};

struct Declarations {
  SchemaFile file;
  Place place;
  /// The highest id that any version has given out.
  ColumnId last_id = 0;
  /// One for each of `Table::columns`.
  std::vector<ColumnOrigin> columns;
  std::vector<LogFormat> log_formats;
  MergeSettings merge_settings;
  KeyFormula key_formula;
  std::vector<ValidationRule> validation_rules;
  std::vector<ImportSource> import_sources;
  /// The file's own; `Table::data_indexes` also follows `index create` and `index drop`.
  std::vector<std::vector<std::size_t>> data_indexes;
};

/// The defaults, for a table that has none.
const Declarations& declarations_of(const Table& table);

/// Sets `last_id`, on a copy of the table's declarations.
void set_last_id(Table& table, ColumnId last_id);

} // namespace tailrace::schema
