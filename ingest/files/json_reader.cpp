// JSON Lines. Arrow's block parser leaves numbers and strings as text, which is read as cells are.

#include <arrow/array/array_base.h>
#include <arrow/c/bridge.h>
#include <arrow/json/parser.h>
#include <fmt/format.h>

#include "tailrace/ingest/files/arrow_batch.hpp"
#include "tailrace/ingest/files/arrow_status.hpp"
#include "tailrace/ingest/files/batch_reader.hpp"
#include "tailrace/ingest/files/column_map.hpp"

namespace tailrace::ingest {
namespace {

using JsonKind = arrow::json::Kind;

/// Every key takes room in every row of a batch, so few rows bound the cost of many keys.
constexpr std::size_t batch_lines = 2048;
constexpr int max_depth = 64;

struct JsonLine {
  std::string_view text;
  std::uint64_t number = 0;
};

class JsonBatch : public ArrowBatch {
public:
  JsonBatch(std::unique_ptr<ExportedBatch> data, std::shared_ptr<arrow::DataType> type,
            const std::string& file, std::span<const JsonLine> lines)
      : ArrowBatch(std::move(data), file, 1), type_(std::move(type)) {
    std::ranges::transform(lines, std::back_inserter(line_numbers_), &JsonLine::number);
  }

  binlog::ColumnView read(std::size_t column, CellParser& parser,
                          binlog::ColumnBuffer& scratch) const override {
    if (kind_of(scalar_field(column)) != JsonKind::kNumber) {
      return ArrowBatch::read(column, parser, scratch);
    }
    CellParser of_numbers = parser;
    of_numbers.set_decimal_mark('.');
    return ArrowBatch::read(column, of_numbers, scratch);
  }

  std::vector<binlog::Type> likely_types(std::size_t column) const override {
    using enum binlog::Scalar;
    std::vector<binlog::Type> types;
    switch (kind_of(scalar_field(column))) {
    case JsonKind::kNull:
      types = types_of_text();
      break;
    case JsonKind::kBoolean:
      types = {{boolean}, {string}};
      break;
    case JsonKind::kNumber:
      types = {{int64}, {float64}, {string}};
      break;
    case JsonKind::kString:
      types = {{date}, {timestamp}, {time}, {string}};
      break;
    default:
      break;
    }
    for (binlog::Type& type : types) {
      type.is_array = &scalar_field(column) != type_->field(static_cast<int>(column)).get();
    }
    return types;
  }

  std::string place(std::size_t row) const override {
    return fmt::format("{}:{}", origin(), line_numbers_[std::min(row, line_numbers_.size() - 1)]);
  }

private:
  static JsonKind::type kind_of(const arrow::Field& field) {
    return JsonKind::FromTag(field.metadata());
  }

  /// The column itself, or the elements of a column of arrays.
  const arrow::Field& scalar_field(std::size_t column) const {
    const arrow::Field& field = *type_->field(static_cast<int>(column));
    return kind_of(field) == JsonKind::kArray ? *field.type()->field(0) : field;
  }

  std::shared_ptr<arrow::DataType> type_;
  std::vector<std::uint64_t> line_numbers_;
};

/// Arrow builds nested values by recursion, without a limit of its own.
bool is_too_deep(std::string_view line) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; line.size() > 2 * max_depth && i < line.size() && depth <= max_depth;
       ++i) {
    const char c = line[i];
    in_string = in_string != (c == '"');
    i += c == '\\' ? 1 : 0;
    if (!in_string) {
      depth += (c == '[' || c == '{' ? 1 : 0) - (c == ']' || c == '}' ? 1 : 0);
    }
  }
  return depth > max_depth;
}

/// Whether some rows may spell a key one way and some another, which would make two columns of it.
bool has_respelt_key(const arrow::Array& rows) {
  std::map<std::string, int> first_fields;
  const auto has_nulls = [&](int field) {
    return rows.data()->child_data[field]->GetNullCount() > 0;
  };
  for (int i = 0; i < rows.num_fields(); ++i) {
    const auto [first, is_new] =
        first_fields.try_emplace(loose_name(rows.type()->field(i)->name()), i);
    if (!is_new && has_nulls(i) && has_nulls(first->second)) {
      return true;
    }
  }
  return false;
}

class JsonPiece {
public:
  JsonPiece(const std::string& file, const TextPiece& piece) : file_(file) {
    std::vector<JsonLine> lines;
    std::uint64_t number = piece.first_line;
    for (std::string_view rest = piece.text.view(); !rest.empty(); ++number) {
      const JsonLine line{rest.substr(0, first_line_size(rest)), number};
      rest.remove_prefix(line.text.size());
      const std::size_t start = line.text.find_first_not_of(" \t\r\n");
      if (start == std::string_view::npos) {
        continue;
      }
      if (line.text[start] != '{') {
        refuse(line, line.text[start] == '[' ? "this is a JSON array" : "this is no JSON object");
      }
      if (is_too_deep(line.text)) {
        throw Error("values are nested past the limit of 64 levels", place(line));
      }
      lines.push_back(line);
    }
    for (std::size_t first = 0; first < lines.size(); first += batch_lines) {
      parse(std::span(lines).subspan(first, std::min(batch_lines, lines.size() - first)));
    }
  }

  SourceBatches take() { return std::move(batches_); }

private:
  std::string place(const JsonLine& line) const { return fmt::format("{}:{}", file_, line.number); }

  [[noreturn]] void refuse(const JsonLine& line, const std::string& cause) const {
    throw Error(cause, place(line),
                "JSON Lines has one object on each line; `jq -c .` or `jq -c '.[]'` writes that");
  }

  /// Arrow refuses a key whose values are of two kinds, and names no line. Halving deals with both.
  void parse(std::span<const JsonLine> lines) {
    const std::string_view text(lines.front().text.begin(), lines.back().text.end());
    std::unique_ptr<arrow::json::BlockParser> parser;
    std::shared_ptr<arrow::Array> rows;
    arrow::Status status = arrow::json::BlockParser::Make({}, &parser);
    status = status.ok() ? parser->Parse(std::make_shared<arrow::Buffer>(text)) : status;
    status = status.ok() ? parser->Finish(&rows) : status;
    if (lines.size() > 1 && (!status.ok() || std::cmp_not_equal(rows->length(), lines.size()) ||
                             has_respelt_key(*rows))) {
      parse(lines.first(lines.size() / 2));
      parse(lines.subspan(lines.size() / 2));
      return;
    }
    if (!status.ok()) {
      refuse(lines.front(), status.message().substr(0, status.message().rfind(" in row ")));
    }
    auto data = std::make_unique<ExportedBatch>();
    check_status(arrow::ExportArray(*rows, &data->array, &data->schema), "cannot read the JSON",
                 place(lines.front()));
    batches_.push_back(std::make_unique<JsonBatch>(std::move(data), rows->type(), file_, lines));
  }

  const std::string& file_;
  SourceBatches batches_;
};

class JsonReader : public BatchReader {
public:
  JsonReader(InputStream& input, const ReadOptions& options)
      : input_(&input), footer_lines_(options.skip_footer.value_or(0)) {}

  std::optional<Chunk> next() override {
    auto piece =
        input_->next_piece([](std::string_view lines) { return lines.size(); }, footer_lines_);
    if (!piece) {
      return std::nullopt;
    }
    const bool pauses = piece->pauses;
    return Chunk{
        [this, piece = std::move(*piece)] { return JsonPiece(input_->name(), piece).take(); },
        pauses};
  }

private:
  InputStream* input_;
  std::uint64_t footer_lines_;
};

} // namespace

std::unique_ptr<BatchReader> open_json(InputStream& input, const ReadOptions& options) {
  return std::make_unique<JsonReader>(input, options);
}

} // namespace tailrace::ingest
