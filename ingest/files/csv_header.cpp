#include "tailrace/ingest/files/csv_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <ranges>

#include "tailrace/ingest/files/cell_text.hpp"

namespace tailrace::ingest {
namespace {

constexpr std::size_t max_lines_above_header = 100;
constexpr std::size_t look_ahead_bytes = 64 << 10;

struct Line {
  std::size_t offset = 0;
  CsvRecord record;

  std::size_t width() const { return record.cells.size(); }
  template <class Test> std::size_t count(Test test) const {
    return std::ranges::count_if(record.cells, test, &CsvCell::text);
  }
  std::size_t padded() const { return std::ranges::count_if(record.cells, &CsvCell::is_padded); }
  std::size_t filled() const {
    return count([](const std::string& text) { return !text.empty(); });
  }
};

/// The first lines as one delimiter splits them, and which of them is most like a header.
struct Reading {
  char delimiter = ',';
  std::vector<Line> lines;
  std::size_t header = 0;
  std::size_t score = 0;
};

class HeaderSearch {
public:
  HeaderSearch(InputStream& input, const ReadOptions& options, const ColumnMap* columns)
      : input_(input), options_(options), columns_(columns) {}

  CsvHeader run() {
    const std::string delimiters = possible_delimiters();
    Reading best;
    do {
      best = {};
      for (const char delimiter : delimiters) {
        if (Reading reading = read_with(delimiter); reading.score > best.score) {
          best = std::move(reading);
        }
      }
    } while (!is_enough(best) && read_on());
    if (best.score == 0) {
      refuse();
    }
    refuse_rows_above(best);

    const Line& line = best.lines[best.header];
    CsvHeader header{.delimiter = best.delimiter, .names = names_of(line)};
    const std::size_t first_row = best.header + (options_.no_header ? 0 : 1);
    header.quotes_everything =
        first_row < best.lines.size() && is_all_quoted(best.lines[first_row], header.names);
    header.is_padded = options_.spaces ? options_.spaces == "trim"
                                       : (!options_.no_header && line.padded() > 0) ||
                                             (first_row < best.lines.size() && line.width() > 2 &&
                                              best.lines[first_row].padded() + 1 >= line.width());
    input_.drop(line.offset + (options_.no_header ? 0 : line.record.size_bytes));
    return header;
  }

private:
  std::string possible_delimiters() {
    while (input_.lines_ahead().empty() && input_.read_more()) {
    }
    std::optional<std::string> given = options_.delimiter;
    if (given == "tab" || given == "\\t" || (!given && options_.format == "tsv")) {
      given = "\t";
    }
    if (given && (given->size() != 1 || given->find_first_of("\"\r\n") == 0)) {
      throw Error("a delimiter is one ASCII character, or the word tab", "--delimiter");
    }
    // Excel's way to name the delimiter.
    if (const std::string_view text = input_.ahead();
        text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
      given = given.value_or(std::string(1, text[4]));
      input_.drop(first_line_size(text));
    }
    return given.value_or(",;\t|");
  }

  bool read_on() {
    const std::size_t wanted = std::max(look_ahead_bytes, 2 * input_.ahead().size());
    if (!input_.read_more()) {
      return false;
    }
    while (input_.flow() == Flow::going && input_.ahead().size() < wanted) {
      input_.read_more();
    }
    return true;
  }

  /// A pipe that pauses is not waited for once it has given a likely header.
  bool is_enough(const Reading& best) const {
    const std::string_view lines = input_.lines_ahead();
    if (count_line_ends(lines) > max_lines_above_header || input_.flow() == Flow::ended) {
      return true;
    }
    if (best.score == 0 || (input_.flow() == Flow::going && lines.size() < look_ahead_bytes)) {
      return false;
    }
    return options_.no_header || columns_ == nullptr ||
           2 * best.score > std::min(best.lines[best.header].filled(), columns_->stored_columns());
  }

  Reading read_with(char delimiter) const {
    Reading reading{.delimiter = delimiter};
    const std::string_view text = input_.lines_ahead();
    for (std::size_t offset = 0, count = 0; offset < text.size() && count <= max_lines_above_header;
         ++count) {
      const auto record = first_csv_record(text.substr(offset), delimiter, !options_.no_quotes);
      if (record && Line{offset, *record}.filled() > 0) {
        reading.lines.push_back({offset, *record});
      }
      offset += record ? record->size_bytes : first_line_size(text.substr(offset));
    }
    for (std::size_t i = 0; i < reading.lines.size() && (i == 0 || !options_.no_header); ++i) {
      if (const std::size_t score = score_of(reading.lines, i); score > reading.score) {
        reading.header = i;
        reading.score = score;
      }
    }
    return reading;
  }

  std::size_t score_of(const std::vector<Line>& lines, std::size_t index) const {
    const Line& line = lines[index];
    if (columns_ != nullptr) {
      return options_.no_header
                 ? (columns_->names_by_position(line.width()) ? line.width() : 0)
                 : line.count([&](const std::string& text) { return columns_->knows(text); });
    }
    const auto as_wide =
        std::ranges::count(lines | std::views::drop(index), line.width(), &Line::width);
    const bool is_title = !options_.no_header && line.width() > 1 &&
                          line.filled() * 2 <= line.width() && index + 1 < lines.size() &&
                          line.filled() < lines[index + 1].filled();
    return is_title ? 0 : line.width() == 1 ? 1 : 1 + (as_wide * as_wide * line.width());
  }

  std::vector<std::string> names_of(const Line& line) const {
    if (options_.no_header && columns_ != nullptr) {
      return columns_->names_by_position(line.width()).value();
    }
    std::vector<std::string> names;
    for (const CsvCell& cell : line.record.cells) {
      names.push_back(options_.no_header ? fmt::format("Column{}", names.size() + 1) : cell.text);
    }
    return names;
  }

  bool is_all_quoted(const Line& line, const std::vector<std::string>& names) const {
    if (columns_ == nullptr || !std::ranges::all_of(line.record.cells, &CsvCell::is_quoted)) {
      return false;
    }
    const ColumnMap::Match match = columns_->match(names, input_.name());
    for (std::size_t i = 0; i < match.sources.size(); ++i) {
      const binlog::Type type = columns_->targets()[i].type;
      if (match.sources[i] && !type.is_array && type.scalar < binlog::Scalar::character) {
        return true;
      }
    }
    return false;
  }

  std::string place(const Line& line) const {
    return fmt::format("{}:{}", input_.name(),
                       input_.line() + count_line_ends(input_.ahead().substr(0, line.offset)));
  }

  void refuse_rows_above(const Reading& reading) const {
    const Line& header = reading.lines[reading.header];
    for (const Line& line : reading.lines | std::views::take(reading.header)) {
      if (line.width() == header.width() && 2 * line.filled() > header.filled()) {
        throw Error(
            fmt::format("this looks like a row, but the header comes later, at {}", place(header)),
            place(line), "move it below the header, or step over it with --skip-lines");
      }
    }
  }

  [[noreturn]] void refuse() const {
    const std::string_view text = input_.ahead();
    const std::size_t start = text.find_first_not_of(" \t\r\n");
    if (start == std::string_view::npos || columns_ == nullptr) {
      throw Error("the file has no header and no rows", input_.name());
    }
    const std::string first =
        in_quotes(text.substr(start, text.find_first_of("\r\n", start) - start));
    std::vector<std::string> names;
    for (const ColumnMap::Target& target : columns_->targets() | std::views::take(12)) {
      names.push_back(target.rule.source_name);
    }
    if (options_.no_header) {
      throw Error(fmt::format("the first line, {}, does not have the table's {} columns", first,
                              columns_->stored_columns()),
                  input_.name(), "name what separates them with --delimiter");
    }
    throw Error(
        fmt::format("no line near the top names a column of the table ({}); the first is {}",
                    fmt::join(names, ", "), first),
        input_.name(), "see --no-header, --map, --delimiter, --skip-lines and --encoding");
  }

  InputStream& input_;
  const ReadOptions& options_;
  const ColumnMap* columns_;
};

} // namespace

CsvHeader read_csv_header(InputStream& input, const ReadOptions& options,
                          const ColumnMap* columns) {
  return HeaderSearch(input, options, columns).run();
}

} // namespace tailrace::ingest
