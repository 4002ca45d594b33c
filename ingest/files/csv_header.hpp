#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/ingest/files/column_map.hpp"
#include "tailrace/ingest/files/input_stream.hpp"

namespace tailrace::ingest {

struct CsvHeader {
  char delimiter = ',';
  std::vector<std::string> names;
  /// Even numbers are in quotes, so that `""` is the only way left to write a null.
  bool quotes_everything = false;
  /// The spaces around cells are layout rather than text.
  bool is_padded = false;
};

/// Finds the header and its delimiter, and drops all up to the first row from `input`. The header
/// is the line that has the most names of `columns`; without those, the first that is as wide as
/// most.
CsvHeader read_csv_header(InputStream& input, const ReadOptions& options, const ColumnMap* columns);

struct CsvCell {
  std::string text; ///< trimmed
  bool is_quoted = false;
  bool is_padded = false;
};

struct CsvRecord {
  std::vector<CsvCell> cells;
  std::size_t size_bytes = 0;
};

/// The first record of some whole lines, when it is whole and sound.
std::optional<CsvRecord> first_csv_record(std::string_view lines, char delimiter, bool has_quotes);

} // namespace tailrace::ingest
