#pragma once

// What the handles of engine.hpp hold. Only the files in this folder include DuckDB.

#include <duckdb/main/client_context.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/connection.hpp>

#include "tailrace/query/analytics/cursors.hpp"
#include "tailrace/query/scan_log.hpp"

namespace tailrace::query {

/// How a scan finds its session.
struct SessionContext final : duckdb::ClientContextState {
  SessionOptions options;
  /// That of the running statement, whose Result owns it.
  std::weak_ptr<ScanLog> log;
  std::shared_ptr<ReadPins> read_pins = std::make_shared<ReadPins>();

  static SessionContext& of(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<SessionContext>("tailrace");
  }
};

struct Statement::State {
  explicit State(duckdb::unique_ptr<duckdb::SQLStatement> parsed);

  duckdb::unique_ptr<duckdb::SQLStatement> statement;
};

struct Session::State {
  duckdb::Connection connection;
};

struct Result::State {
  std::shared_ptr<ScanLog> log;
  duckdb::shared_ptr<duckdb::ClientContext> context;
  bool has_rows = false;
  duckdb::unique_ptr<duckdb::QueryResult> rows;
};

using ParameterValues = duckdb::case_insensitive_map_t<duckdb::BoundParameterData>;

/// Returns when the first rows can be taken. Throws an Error when it fails before that.
Result run_statement(duckdb::Connection& connection, const duckdb::SQLStatement& statement,
                     ParameterValues values = {});

/// The same rows. A stream that fails on another thread gives the cause, not "Interrupted!".
duckdb::unique_ptr<duckdb::QueryResult> with_causes(duckdb::unique_ptr<duckdb::QueryResult> rows);

/// DuckDB's failure as ours.
Error to_error(const duckdb::ErrorData& error);

/// Calls `action`, and turns what DuckDB throws into an Error.
template <class Action> decltype(auto) with_plain_errors(Action action) {
  try {
    return action();
  } catch (const duckdb::Exception& error) {
    throw to_error(duckdb::ErrorData(error));
  }
}

} // namespace tailrace::query
