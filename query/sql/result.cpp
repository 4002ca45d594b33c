#include <duckdb/common/arrow/result_arrow_wrapper.hpp>
#include <duckdb/common/box_renderer.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/query/arrow_output.hpp"
#include "tailrace/query/sql/session_state.hpp"

namespace tailrace::query {
namespace {

using duckdb::DataChunk;
using duckdb::LogicalType;
using duckdb::string_t;
using duckdb::Vector;

/// A table is for people to read, and has to be held whole to size its columns.
constexpr std::size_t max_table_rows = 1000;
constexpr std::size_t arrow_batch_rows = 65536;

void put(std::FILE* output, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), output) != text.size()) {
    throw os_error(errno, "write", "the result");
  }
}

/// Null at the end.
duckdb::unique_ptr<DataChunk> next_chunk(duckdb::QueryResult& rows) {
  auto chunk = rows.Fetch();
  if (rows.HasError()) {
    throw to_error(rows.GetErrorObject());
  }
  return chunk && chunk->size() > 0 ? std::move(chunk) : nullptr;
}

Vector cast(duckdb::ClientContext& context, Vector& values, const LogicalType& type,
            std::size_t count) {
  Vector result(type, count);
  duckdb::VectorOperations::Cast(context, values, result, count);
  result.Flatten(count);
  return result;
}

/// DuckDB cannot write the first day of the range, and takes its ends for infinities.
std::string time_text(std::int64_t nanos, char separator) {
  constexpr std::int64_t per_second = 1'000'000'000;
  constexpr std::int64_t per_day = 86400 * per_second;
  const std::int64_t rest = ((nanos % per_day) + per_day) % per_day;
  const std::int64_t seconds = rest / per_second;
  const duckdb::date_t day(static_cast<std::int32_t>(binlog::floor_divide(nanos, per_day)));
  std::string text =
      fmt::format(FMT_COMPILE("{}{}{:02}:{:02}:{:02}.{:09}"), duckdb::Date::ToString(day),
                  separator, seconds / 3600, seconds / 60 % 60, seconds % 60, rest % per_second);
  text.resize(text.find_last_not_of('0') + 1);
  text.resize(text.size() - (text.ends_with('.') ? 1 : 0));
  return text;
}

/// The values, with times and arrays of times as text. In a file, a time says that it is UTC, or an
/// import would read it in the table's zone.
Vector with_text_times(Vector& values, std::size_t count, bool is_for_file = true) {
  if (values.GetType() == LogicalType::TIMESTAMP_NS) {
    Vector texts(LogicalType::VARCHAR, count);
    duckdb::UnaryExecutor::Execute<std::int64_t, string_t>(
        values, texts, count, [&](std::int64_t nanos) {
          return duckdb::StringVector::AddString(
              texts, is_for_file ? time_text(nanos, 'T').append("Z") : time_text(nanos, ' '));
        });
    return texts;
  }
  if (values.GetType() != LogicalType::LIST(LogicalType::TIMESTAMP_NS)) {
    return {values};
  }
  using duckdb::FlatVector;
  using duckdb::ListVector;
  values.Flatten(count);
  Vector lists(LogicalType::LIST(LogicalType::VARCHAR), count);
  std::copy_n(FlatVector::GetData<duckdb::list_entry_t>(values), count,
              FlatVector::GetData<duckdb::list_entry_t>(lists));
  FlatVector::SetValidity(lists, FlatVector::Validity(values));
  const std::size_t elements = ListVector::GetListSize(values);
  ListVector::Append(lists, with_text_times(ListVector::GetEntry(values), elements), elements);
  return lists;
}

/// Makes text of each column that has a time which DuckDB's table would not show.
void spell_out_extreme_times(DataChunk& rows) {
  constexpr std::int64_t second_day = -106'751 * 86'400'000'000'000;
  for (Vector& values : rows.data) {
    if (values.GetType() != LogicalType::TIMESTAMP_NS) {
      continue;
    }
    const std::int64_t* times = duckdb::FlatVector::GetData<std::int64_t>(values);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!duckdb::FlatVector::IsNull(values, row) &&
          (times[row] < second_day || times[row] == INT64_MAX)) {
        values.ReferenceAndSetType(with_text_times(values, rows.size(), false));
        break;
      }
    }
  }
}

std::string_view text_at(const Vector& texts, std::size_t row) {
  const string_t& text = duckdb::FlatVector::GetData<string_t>(texts)[row];
  return {text.GetData(), text.GetSize()};
}

/// The empty text is quoted, which tells it from null.
void add_cell(std::string& line, std::string_view text) {
  const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; };
  if (!text.empty() && std::ranges::none_of(text, is_special)) {
    line += text;
  } else {
    line += '"' + duckdb::StringUtil::Replace(std::string(text), "\"", "\"\"") + '"';
  }
}

void write_csv(Result::State& result, std::FILE* output) {
  std::string lines;
  for (const std::string& name : result.rows->names) {
    add_cell(lines, name);
    lines += ',';
  }
  lines.back() = '\n';
  while (const auto chunk = next_chunk(*result.rows)) {
    std::vector<Vector> columns;
    for (Vector& values : chunk->data) {
      Vector shown = with_text_times(values, chunk->size());
      columns.push_back(cast(*result.context, shown, LogicalType::VARCHAR, chunk->size()));
    }
    for (std::size_t row = 0; row < chunk->size(); ++row) {
      for (const Vector& texts : columns) {
        if (!duckdb::FlatVector::IsNull(texts, row)) {
          add_cell(lines, text_at(texts, row));
        }
        lines += ',';
      }
      lines.back() = '\n';
    }
    put(output, lines);
    lines.clear();
  }
  put(output, lines);
}

void write_json(Result::State& result, std::FILE* output) {
  auto names = result.rows->names;
  duckdb::QueryResult::DeduplicateColumns(names);
  while (const auto chunk = next_chunk(*result.rows)) {
    std::vector<Vector> columns;
    duckdb::child_list_t<LogicalType> members;
    for (std::size_t i = 0; i < names.size(); ++i) {
      columns.push_back(with_text_times(chunk->data[i], chunk->size()));
      members.emplace_back(names[i], columns.back().GetType());
    }
    Vector rows(LogicalType::STRUCT(members), chunk->size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      duckdb::StructVector::GetEntries(rows)[i]->Reference(columns[i]);
    }
    const Vector objects = cast(*result.context, rows, LogicalType::JSON(), chunk->size());
    std::string lines;
    for (std::size_t row = 0; row < chunk->size(); ++row) {
      (lines += text_at(objects, row)) += '\n';
    }
    put(output, lines);
  }
}

void write_table(Result::State& result, std::FILE* output) {
  duckdb::QueryResult& rows = *result.rows;
  DataChunk first;
  first.Initialize(duckdb::Allocator::DefaultAllocator(), rows.types);
  std::size_t count = 0;
  while (const auto chunk = next_chunk(rows)) {
    count += chunk->size();
    chunk->SetCardinality(std::min(chunk->size(), max_table_rows - first.size()));
    first.Append(*chunk);
  }
  spell_out_extreme_times(first);
  duckdb::ColumnDataCollection shown(duckdb::Allocator::DefaultAllocator(), first.GetTypes());
  shown.Append(first);
  if (rows.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    for (auto& row : shown.Rows()) {
      put(output, row.GetValue(1).ToString());
    }
    return;
  }
  winsize window{};
  const bool is_terminal = ::ioctl(::fileno(output), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  duckdb::BoxRendererConfig config;
  config.max_rows = max_table_rows;
  config.max_width = is_terminal ? window.ws_col : std::numeric_limits<std::int32_t>::max();
  put(output, duckdb::BoxRenderer(config).ToString(*result.context, rows.names, shown));
  if (count > shown.Count()) {
    put(output, fmt::format("These are the first {} of {} rows; --format csv gives all.\n",
                            shown.Count(), count));
  }
  if (std::ranges::contains(rows.types, LogicalType(LogicalType::TIMESTAMP_NS))) {
    put(output, "Times are UTC.\n");
  }
}

} // namespace

bool Result::has_rows() const { return state_->has_rows; }

void Result::write(Format format, std::FILE* output) {
  with_plain_errors([&] {
    if (format == Format::table) {
      write_table(*state_, output);
    } else if (format == Format::csv) {
      write_csv(*state_, output);
    } else if (format == Format::json) {
      write_json(*state_, output);
    } else {
      ArrowArrayStream stream{};
      export_stream(stream);
      (format == Format::parquet ? write_parquet : write_arrow)(stream, output);
    }
  });
}

void Result::export_stream(ArrowArrayStream& stream) {
  TAILRACE_ASSERT(state_->rows);
  // Releasing the stream deletes it.
  stream = (new duckdb::ResultArrowArrayStreamWrapper(std::move(state_->rows), arrow_batch_rows))
               ->stream;
}

ScanStatistics Result::statistics() const { return state_->log->statistics(); }

} // namespace tailrace::query
