#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/ingest/files/cell_parser.hpp"

namespace tailrace::ingest {

/// Some rows as a file or a client has them, before they are matched with a table.
class SourceBatch {
public:
  virtual ~SourceBatch() = default;

  virtual const std::vector<std::string>& names() const = 0;
  virtual std::size_t rows() const = 0;
  /// A column as the type of `scratch`, which is empty. The view points into that or this batch.
  /// Throws a BadCell.
  virtual binlog::ColumnView read(std::size_t column, CellParser& parser,
                                  binlog::ColumnBuffer& scratch) const = 0;
  /// The types that the column may be meant as, the narrowest first.
  virtual std::vector<binlog::Type> likely_types(std::size_t column) const = 0;

  /// The file, for a message.
  virtual const std::string& origin() const = 0;
  /// Where a row is, for a message: `trades.csv:12`.
  virtual std::string place(std::size_t row) const = 0;
  /// What to suggest for a bad cell when the parser has no suggestion.
  virtual std::string advice(std::size_t /*row*/) const { return {}; }
};

/// What a cell of text may be, the narrowest first.
inline std::vector<binlog::Type> types_of_text() {
  using enum binlog::Scalar;
  return {{int64}, {float64}, {boolean}, {date}, {timestamp}, {time}, {string}};
}

} // namespace tailrace::ingest
