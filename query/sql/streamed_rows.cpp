// A DuckDB thread that fails stops the others by interrupting the statement. A stream's `Fetch`
// takes that for the failure, and discards the cause. So the waiting is done here, ahead of it.

#include <duckdb/execution/executor.hpp>
#include <duckdb/main/stream_query_result.hpp>

#include "tailrace/query/sql/session_state.hpp"

namespace tailrace::query {
namespace {

class StreamedRows final : public duckdb::QueryResult {
public:
  explicit StreamedRows(duckdb::unique_ptr<duckdb::QueryResult> rows)
      : QueryResult(duckdb::QueryResultType::ARROW_RESULT, rows->statement_type, rows->properties,
                    rows->types, rows->names, rows->client_properties),
        rows_(std::move(rows)) {}

  std::string ToString() override { return HeaderToString(); }

protected:
  duckdb::unique_ptr<duckdb::DataChunk> FetchInternal() override {
    if (is_over_) {
      return nullptr;
    }
    const std::optional<duckdb::ErrorData> cause = wait_for_chunk();
    auto chunk = rows_->HasError() ? nullptr : rows_->FetchRaw();
    if (rows_->HasError()) {
      SetError(cause.value_or(rows_->GetErrorObject()));
    }
    is_over_ = chunk == nullptr;
    return chunk;
  }

private:
  /// Returns the failure that interrupted it, if one did.
  std::optional<duckdb::ErrorData> wait_for_chunk() {
    auto& stream = rows_->Cast<duckdb::StreamQueryResult>();
    try {
      while (stream.IsOpen()) {
        const duckdb::StreamExecutionResult state = stream.ExecuteTask();
        if (duckdb::StreamQueryResult::IsChunkReady(state)) {
          break;
        }
        if (state == duckdb::StreamExecutionResult::BLOCKED) {
          stream.WaitForTask();
        }
      }
    } catch (const duckdb::InterruptException&) {
      if (duckdb::Executor& executor = stream.context->GetExecutor(); executor.HasError()) {
        return executor.GetError();
      }
    }
    return std::nullopt;
  }

  duckdb::unique_ptr<duckdb::QueryResult> rows_;
  bool is_over_ = false;
};

} // namespace

duckdb::unique_ptr<duckdb::QueryResult> with_causes(duckdb::unique_ptr<duckdb::QueryResult> rows) {
  if (rows->type != duckdb::QueryResultType::STREAM_RESULT) {
    return rows;
  }
  return duckdb::make_uniq<StreamedRows>(std::move(rows));
}

} // namespace tailrace::query
