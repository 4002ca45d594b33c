// Also holds remote_result.hpp's and row_export.hpp's bodies, since Arrow and DuckDB together are
// slow to compile.

#include "tailrace/query/sql/arrow_conversion.hpp"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/align_util.h>
#include <arrow/util/byte_size.h>
#include <duckdb.h>
#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/arrow/result_arrow_wrapper.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "tailrace/query/live/row_export.hpp"
#include "tailrace/query/remote_result.hpp"
#include "tailrace/query/sql/row_filter.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/query/sql/vectors.hpp"

namespace tailrace::query {
namespace {

/// Each batch costs several changes of thread, so narrow rows go in larger ones.
constexpr std::int64_t min_streamed_rows = 2048;
constexpr std::int64_t max_streamed_rows = 65536;
constexpr std::int64_t streamed_batch_bytes = 1536 << 10;

/// Flight leaves buffers where they lay in the message, and DuckDB reads them as aligned values.
ArrowBatch aligned(const ArrowBatch& batch) {
  return batch ? arrow_value(arrow::util::EnsureAlignment(batch, arrow::util::kValueAlignment,
                                                          arrow::default_memory_pool()))
               : nullptr;
}

/// Turns aligned batches of one schema into chunks, which point into them.
class ChunkImport {
public:
  ChunkImport(Session session, const arrow::Schema& schema) : session_(std::move(session)) {
    duckdb::ArrowSchemaWrapper exported;
    check_arrow(arrow::ExportSchema(schema, &exported.arrow_schema));
    duckdb::ArrowTableFunction::PopulateArrowTableSchema(*session_.state().connection.context,
                                                         columns_, exported.arrow_schema);
  }

  const duckdb::vector<duckdb::LogicalType>& types() { return columns_.GetTypes(); }

  duckdb::unique_ptr<duckdb::DataChunk> convert(const arrow::RecordBatch& batch) {
    duckdb::ArrowArrayWrapper exported;
    check_arrow(arrow::ExportRecordBatch(batch, &exported.arrow_array));
    // The call frees what it is given after the first column, so it gets a copy that owns nothing.
    ArrowArray lent = exported.arrow_array;
    lent.release = [](ArrowArray* array) { array->release = nullptr; };
    duckdb_data_chunk chunk = nullptr;
    // The handles of DuckDB's C interface are its C++ objects.
    duckdb_error_data error = duckdb_data_chunk_from_arrow(
        reinterpret_cast<duckdb_connection>(&session_.state().connection), &lent,
        reinterpret_cast<duckdb_arrow_converted_schema>(&columns_), &chunk);
    if (error != nullptr) {
      const duckdb::ErrorData cause{std::string(duckdb_error_data_message(error))};
      duckdb_destroy_error_data(&error);
      throw to_error(cause);
    }
    return duckdb::unique_ptr<duckdb::DataChunk>(reinterpret_cast<duckdb::DataChunk*>(chunk));
  }

private:
  Session session_;
  duckdb::ArrowTableSchema columns_;
};

class ImportedResult final : public duckdb::QueryResult {
public:
  ImportedResult(Session& session, ArrowRows rows)
      : QueryResult(duckdb::QueryResultType::ARROW_RESULT, duckdb::StatementType::SELECT_STATEMENT,
                    {}, {}, {}, session.state().connection.context->GetClientProperties()),
        rows_(std::move(rows)), import_(session, *rows_.schema) {
    types = import_.types();
    names.append_range(rows_.schema->field_names());
    if (names.size() == 2 && names[0] == "explain_key") {
      statement_type = duckdb::StatementType::EXPLAIN_STATEMENT;
    }
  }

  std::string ToString() override { return HeaderToString(); }

protected:
  duckdb::unique_ptr<duckdb::DataChunk> FetchInternal() override {
    while (batch_ == nullptr || taken_ >= batch_->num_rows()) {
      taken_ = 0;
      batch_ = is_over_ ? nullptr : aligned(rows_.next());
      is_over_ = batch_ == nullptr;
      if (is_over_) {
        return nullptr;
      }
    }
    constexpr std::int64_t chunk_rows = STANDARD_VECTOR_SIZE;
    return import_.convert(*batch_->Slice(std::exchange(taken_, taken_ + chunk_rows), chunk_rows));
  }

private:
  ArrowRows rows_;
  ChunkImport import_;
  ArrowBatch batch_;
  std::int64_t taken_ = 0;
  bool is_over_ = false;
};

} // namespace

std::shared_ptr<arrow::Schema> arrow_schema(duckdb::ClientContext& context,
                                            const duckdb::vector<duckdb::LogicalType>& types,
                                            const duckdb::vector<std::string>& names) {
  ArrowSchema schema{};
  duckdb::ClientProperties properties = context.GetClientProperties();
  duckdb::ArrowConverter::ToArrowSchema(&schema, types, names, properties);
  return arrow_value(arrow::ImportSchema(&schema));
}

duckdb::child_list_t<duckdb::Value> row_values(Session& session, const ArrowBatch& batch) {
  arrow::FieldVector fields = batch->schema()->fields();
  for (auto& field : fields) {
    if (field->type()->id() == arrow::Type::TIMESTAMP) {
      field = field->WithType(
          arrow::timestamp(static_cast<const arrow::TimestampType&>(*field->type()).unit()));
    }
  }
  const ArrowBatch row = aligned(batch);
  const auto chunk = ChunkImport(session, arrow::Schema(fields)).convert(*row);
  duckdb::child_list_t<duckdb::Value> values;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    values.emplace_back(fields[i]->name(), chunk->GetValue(i, 0));
  }
  return values;
}

ArrowRows arrow_rows(Result result) {
  // Releasing the stream deletes it.
  auto* source =
      new duckdb::ResultArrowArrayStreamWrapper(std::move(result.state().rows), min_streamed_rows);
  ArrowArrayStream stream = source->stream;
  const auto reader = arrow_value(arrow::ImportRecordBatchReader(&stream));
  const auto next = [result, reader, source] {
    ArrowBatch batch = arrow_value(reader->Next());
    if (batch != nullptr) {
      const std::int64_t fitting =
          streamed_batch_bytes * batch->num_rows() / (1 + arrow::util::TotalBufferSize(*batch));
      source->batch_size = std::clamp(fitting, min_streamed_rows, max_streamed_rows);
    }
    return batch;
  };
  return {reader->schema(), next};
}

std::vector<std::string> split_statements(Session& session, const std::string& sql) {
  duckdb::Parser parser(session.state().connection.context->GetParserOptions());
  with_plain_errors([&] { parser.ParseQuery(sql); });
  std::vector<std::string> texts;
  for (const auto& statement : parser.statements) {
    texts.push_back(statement->query);
  }
  return texts;
}

bool ends_statement(const std::string& sql) {
  // The tokens stop short of a string or comment that is still open, and then lack the probe.
  auto tokens = duckdb::Parser::Tokenize(sql + "\n0");
  std::erase_if(tokens, [](const auto& token) {
    return token.type == duckdb::SimplifiedTokenType::SIMPLIFIED_TOKEN_COMMENT;
  });
  return tokens.size() >= 2 && tokens.back().start == sql.size() + 1 &&
         sql[tokens[tokens.size() - 2].start] == ';';
}

Result to_result(Session& session, ArrowRows rows) {
  const bool has_rows = rows.schema->num_fields() > 0;
  return Result(std::make_shared<Result::State>(
      std::make_shared<ScanLog>(), session.state().connection.context, has_rows,
      with_plain_errors(
          [&] { return duckdb::make_uniq<ImportedResult>(session, std::move(rows)); })));
}

struct RowExport::State {
  Session session;
  std::vector<Field> fields;
  duckdb::ClientContext& context = *session.state().connection.context;
  duckdb::ClientProperties properties = context.GetClientProperties();
  duckdb::timestamp_t start_time{};
  RowFilter filter;
  duckdb::vector<duckdb::LogicalType> types;
  duckdb::DataChunk chunk;
  std::shared_ptr<arrow::Schema> schema;
};

RowExport::RowExport(Session session, const Shape& shape, std::vector<Field> fields,
                     const std::string& condition)
    : state_(new State{std::move(session), std::move(fields)}) {
  State& state = *state_;
  duckdb::vector<std::string> names;
  for (const Field field : state.fields) {
    names.push_back(shape.fields[field].name);
    state.types.push_back(sql_type(shape.fields[field].type));
  }
  with_plain_errors([&] {
    state.chunk.Initialize(duckdb::Allocator::DefaultAllocator(), state.types);
    state.context.RunFunctionInTransaction([&] {
      state.schema = arrow_schema(state.context, state.types, names);
      state.start_time = duckdb::MetaTransaction::Get(state.context).start_timestamp;
      if (!condition.empty()) {
        state.filter = compile_row_filter(state.context, shape, condition);
      }
    });
  });
}

RowExport::~RowExport() = default;

const std::shared_ptr<arrow::Schema>& RowExport::schema() const { return state_->schema; }

const Predicate& RowExport::predicate() const { return state_->filter.predicate; }

std::vector<std::uint32_t> RowExport::select(Batch& batch) {
  State& state = *state_;
  if (!state.filter.select || batch.count() == 0) {
    return batch.passing_rows();
  }
  std::vector<std::uint32_t> rows;
  with_plain_errors([&] {
    state.context.RunFunctionInTransaction([&] {
      duckdb::MetaTransaction::Get(state.context).start_timestamp = state.start_time;
      rows = state.filter.select(batch);
    });
  });
  return rows;
}

ArrowBatch RowExport::convert(Batch& batch, std::span<const std::uint32_t> rows) {
  State& state = *state_;
  std::vector<VectorSource> sources;
  for (const Field field : state.fields) {
    const auto value = batch.constant(field);
    sources.push_back(value ? VectorSource::constant(*value)
                            : VectorSource(batch.column(field), rows.size()));
  }
  duckdb::ArrowAppender appender(state.types, rows.size(), state.properties, {});
  for (std::size_t done = 0; done < rows.size(); done += STANDARD_VECTOR_SIZE) {
    const std::size_t count = std::min<std::size_t>(STANDARD_VECTOR_SIZE, rows.size() - done);
    state.chunk.Reset();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      sources[i].fill(state.chunk.data[i], {done, count, &rows[done]});
    }
    state.chunk.SetCardinality(count);
    appender.Append(state.chunk, 0, count, count);
  }
  ArrowArray array = appender.Finalize();
  return arrow_value(arrow::ImportRecordBatch(&array, state.schema));
}

} // namespace tailrace::query
