// CSV and TSV. Arrow's block parser splits the cells, so that rows keep their line numbers, a slow
// pipe is not waited for, and no cell is converted but by our rules.

#include <arrow/csv/parser.h>
#include <fmt/format.h>

#include "tailrace/ingest/files/arrow_status.hpp"
#include "tailrace/ingest/files/batch_reader.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/ingest/files/csv_header.hpp"
#include "tailrace/ingest/files/csv_quotes.hpp"

namespace tailrace::ingest {
namespace {

using arrow::csv::BlockParser;

constexpr std::int32_t all_rows = std::numeric_limits<std::int32_t>::max();

struct CsvFile {
  std::string name;
  const ReadOptions* options;
  CsvHeader header;
  std::uint64_t first_line; ///< after the header
};

/// What Arrow made of some text.
struct Parsed {
  std::unique_ptr<BlockParser> cells;
  std::uint32_t size_bytes = 0;
  /// The row of another width at which it gave up, leaving no cells.
  std::optional<arrow::csv::InvalidRow> odd_row;
};

Parsed parse(std::string_view text, char delimiter, bool has_quotes, std::int32_t width,
             std::int32_t most_rows) {
  auto odd_row = std::make_shared<std::optional<arrow::csv::InvalidRow>>();
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.quoting = has_quotes;
  options.newlines_in_values = true;
  options.invalid_row_handler = [odd_row](const arrow::csv::InvalidRow& row) {
    odd_row->emplace(row);
    return arrow::csv::InvalidRowResult::Error;
  };
  Parsed parsed{std::make_unique<BlockParser>(options, width, -1, most_rows)};
  const arrow::Status status = parsed.cells->Parse(text, &parsed.size_bytes);
  if (*odd_row) {
    return {.odd_row = *odd_row};
  }
  check_status(status, "cannot read the CSV", "");
  return parsed;
}

template <class Visit> void visit_cells(const BlockParser& cells, std::size_t column, Visit visit) {
  static_cast<void>(
      cells.VisitColumn(static_cast<std::int32_t>(column), [&](const std::uint8_t* data,
                                                               std::uint32_t size, bool is_quoted) {
        visit(std::string_view(reinterpret_cast<const char*>(data), size), is_quoted);
        return arrow::Status::OK();
      }));
}

/// Rows of one width. Those that are blank or repeat the header are left out.
class CsvBatch : public SourceBatch {
public:
  CsvBatch(const CsvFile& file, std::shared_ptr<const TextPiece> piece, std::string_view text,
           std::unique_ptr<BlockParser> cells)
      : file_(&file), piece_(std::move(piece)), text_(text), cells_(std::move(cells)) {
    find_skipped_rows();
    check_width();
  }

  const std::vector<std::string>& names() const override { return file_->header.names; }
  const std::string& origin() const override { return file_->name; }
  std::size_t rows() const override { return cells_->num_rows() - skipped_.size(); }
  std::vector<binlog::Type> likely_types(std::size_t /*column*/) const override {
    return types_of_text();
  }

  binlog::ColumnView read(std::size_t column, CellParser& parser,
                          binlog::ColumnBuffer& scratch) const override {
    parser.parse(column_cells(column), scratch);
    return scratch.view();
  }

  std::string place(std::size_t row) const override {
    for (const std::size_t skipped : skipped_) {
      row += skipped <= row ? 1 : 0;
    }
    const std::size_t before =
        row == 0 ? 0
                 : parse(text_, file_->header.delimiter, !file_->options->no_quotes,
                         cells_->num_cols(), static_cast<std::int32_t>(row))
                       .size_bytes;
    const char* start = text_.data() + text_.find_first_not_of("\r\n", before);
    return fmt::format("{}:{}", origin(),
                       piece_->first_line + count_line_ends({piece_->text.data(), start}));
  }

  std::string advice(std::size_t row) const override {
    const std::string_view line = text_.substr(0, first_line_size(text_));
    if (row == 0 && text_.data() == piece_->text.data() &&
        piece_->first_line == file_->first_line &&
        line.find_first_of("0123456789") == std::string_view::npos) {
      return "if the line holds units or more of the header, remove it";
    }
    return piece_->is_last && row + 1 == rows() && row > 0 && has_blank_cell(row) ? footer_advice
                                                                                  : "";
  }

  /// A row of totals would pass for data when its label falls in a String column.
  void refuse_totals() const {
    const std::size_t row = rows() - 1;
    const std::string label = loose_name(column_cells(0)[row]);
    if ((label == "total" || label == "totals" || label == "total:" || label == "grandtotal") &&
        has_blank_cell(row)) {
      throw Error("the last row looks like a row of totals", place(row),
                  "pass --skip-footer 1 to leave it out, or --skip-footer 0 to keep it");
    }
  }

private:
  static constexpr const char* footer_advice = "if the line is a footer, pass --skip-footer 1";

  std::size_t width() const { return cells_->num_cols(); }

  std::vector<std::string_view> column_cells(std::size_t column) const {
    std::vector<std::string_view> cells(cells_->num_rows());
    if (column < width()) {
      const bool keeps_spaces = !file_->header.is_padded;
      const bool has_empty_strings = !file_->header.quotes_everything;
      visit_cells(
          *cells_, column, [=, next = cells.data()](std::string_view text, bool is_quoted) mutable {
            text = is_quoted || keeps_spaces ? text : trimmed(text);
            *next++ = !text.empty() || (is_quoted && has_empty_strings) ? text : std::string_view();
          });
    }
    if (!skipped_.empty()) {
      std::size_t kept = 0;
      for (std::size_t row = 0, next = 0; row < cells.size(); ++row) {
        next < skipped_.size() && skipped_[next] == row
            ? static_cast<void>(++next)
            : static_cast<void>(cells[kept++] = cells[row]);
      }
      cells.resize(kept);
    }
    return cells;
  }

  bool has_blank_cell(std::size_t row) const {
    for (std::size_t column = 0; column < names().size(); ++column) {
      if (trimmed(column_cells(column)[row]).empty()) {
        return true;
      }
    }
    return false;
  }

  void find_skipped_rows() {
    std::vector<std::size_t> blank;
    std::vector<std::size_t> headers;
    for (std::size_t column = 0;
         column == 0 || (column < width() && blank.size() + headers.size() > 0); ++column) {
      const std::vector<std::string_view> cells = column_cells(column);
      const std::string_view name = column < names().size() ? names()[column] : std::string_view();
      const auto is_blank = [&](std::size_t row) {
        return cells[row].data() == nullptr ||
               ((width() > 1 || !cells[row].empty()) && trimmed(cells[row]).empty());
      };
      const auto is_name = [&](std::size_t row) {
        return cells[row].substr(cells[row].starts_with("\uFEFF") ? 3 : 0) == name;
      };
      const bool may_repeat = column == 0 && width() > 1 && !file_->options->no_header;
      for (std::size_t row = 0; column == 0 && row < cells.size(); ++row) {
        if (is_blank(row)) {
          blank.push_back(row);
        }
        if (may_repeat && is_name(row)) {
          headers.push_back(row);
        }
      }
      std::erase_if(blank, std::not_fn(is_blank));
      std::erase_if(headers, std::not_fn(is_name));
    }
    std::ranges::set_union(blank, headers, std::back_inserter(skipped_));
  }

  /// Rows may differ from the header only by empty cells at the end.
  void check_width() const {
    const auto refuse = [&](std::size_t row) {
      const bool is_footer = piece_->is_last && width() < names().size() && row + 1 == rows() &&
                             text_.end() == piece_->text.view().end();
      throw Error(fmt::format("the row has {} {} where the header has {}", width(),
                              width() == 1 ? "cell" : "cells", names().size()),
                  place(row),
                  is_footer                  ? footer_advice
                  : width() > names().size() ? "a cell that holds the delimiter needs quotes"
                                             : "");
    };
    for (std::size_t column = width(); column < names().size() && rows() > 0; ++column) {
      if (!names()[column].empty()) {
        refuse(0);
      }
    }
    std::size_t first_bad = rows();
    for (std::size_t column = names().size(); column < width(); ++column) {
      const auto cells = column_cells(column);
      const auto filled = std::ranges::find_if_not(cells, &std::string_view::empty, trimmed);
      first_bad = std::min<std::size_t>(first_bad, filled - cells.begin());
    }
    if (first_bad < rows()) {
      refuse(first_bad);
    }
  }

  const CsvFile* file_;
  std::shared_ptr<const TextPiece> piece_;
  std::string_view text_;
  std::unique_ptr<BlockParser> cells_;
  std::vector<std::size_t> skipped_;
};

SourceBatches parse_piece(const CsvFile& file, const std::shared_ptr<const TextPiece>& piece) {
  const auto parse_rows = [&](std::string_view text, std::int32_t width) {
    return parse(text, file.header.delimiter, !file.options->no_quotes, width, all_rows);
  };
  SourceBatches batches;
  const CsvBatch* last = nullptr;
  auto width = static_cast<std::int32_t>(file.header.names.size());
  for (std::string_view rest = piece->text.view(); !rest.empty();) {
    std::string_view text = rest;
    Parsed parsed = parse_rows(text, width);
    if (const auto odd = parsed.odd_row) {
      text = {text.data(), odd->text.data()};
      parsed.cells = parse_rows(text, std::exchange(width, odd->actual_columns)).cells;
    }
    rest.remove_prefix(text.size());
    if (auto batch = std::make_unique<CsvBatch>(file, piece, text, std::move(parsed.cells));
        batch->rows() > 0) {
      last = batch.get();
      batches.push_back(std::move(batch));
    }
  }
  if (piece->is_last && last != nullptr && !file.options->skip_footer) {
    last->refuse_totals();
  }
  return batches;
}

class CsvReader : public BatchReader {
public:
  CsvReader(InputStream& input, const ReadOptions& options, const ColumnMap* columns)
      : input_(&input),
        file_{input.name(), &options, read_csv_header(input, options, columns), input.line()} {}

  std::optional<Chunk> next() override {
    std::optional<QuoteScan> scan;
    const auto find_end = [&](std::string_view lines) {
      if (file_.options->no_quotes) {
        return lines.size();
      }
      scan.emplace(lines, file_.header.delimiter);
      if (scan->stray_quote) {
        refuse("a quoted cell starts here, and text follows its closing quote", *scan->stray_quote);
      }
      return scan->whole_bytes;
    };
    auto piece = input_->next_piece(find_end, file_.options->skip_footer.value_or(0));
    if (!piece) {
      if (!input_->ahead().empty()) {
        refuse("a quote in this row is never closed", 0);
      }
      return std::nullopt;
    }
    if (scan) {
      scan->remove_padding(piece->text);
    }
    auto shared = std::make_shared<const TextPiece>(std::move(*piece));
    return Chunk{[this, shared] { return parse_piece(file_, shared); }, shared->pauses};
  }

private:
  [[noreturn]] void refuse(const std::string& cause, std::size_t offset) const {
    const std::uint64_t line = input_->line() + count_line_ends(input_->ahead().substr(0, offset));
    throw Error(cause, fmt::format("{}:{}", file_.name, line),
                "double the quotes inside a cell, or pass --no-quotes if quotes are plain text");
  }

  InputStream* input_;
  CsvFile file_;
};

} // namespace

std::optional<CsvRecord> first_csv_record(std::string_view lines, char delimiter, bool has_quotes) {
  if (lines.find_first_of("\r\n") == 0) {
    return CsvRecord{.size_bytes = first_line_size(lines)};
  }
  constexpr int most_lines = 8;
  io::ByteBuffer text;
  for (int count = 0; count < most_lines && text.size() < lines.size(); ++count) {
    const std::string_view rest = lines.substr(text.size());
    text.append(rest.substr(0, first_line_size(rest)));
    CsvRecord record{.size_bytes = text.size()};
    if (has_quotes) {
      const QuoteScan scan(text.view(), delimiter);
      if (scan.whole_bytes < text.size()) {
        continue;
      }
      scan.remove_padding(text);
    }
    const Parsed parsed = parse(text.view(), delimiter, has_quotes, -1, 1);
    for (int i = 0; i < parsed.cells->num_cols(); ++i) {
      visit_cells(*parsed.cells, i, [&](std::string_view cell, bool is_quoted) {
        record.cells.push_back(
            {std::string(trimmed(cell)), is_quoted, !is_quoted && trimmed(cell) != cell});
      });
    }
    return record;
  }
  return std::nullopt;
}

std::unique_ptr<BatchReader> open_csv(InputStream& input, const ReadOptions& options,
                                      const ColumnMap* columns) {
  return std::make_unique<CsvReader>(input, options, columns);
}

} // namespace tailrace::ingest
