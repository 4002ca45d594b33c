#include <chrono>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/vector_operations/binary_executor.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/extension_helper.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/showref.hpp>
#include <duckdb/transaction/meta_transaction.hpp>
#include <thread>

#include "tailrace/query/sql/catalog.hpp"
#include "tailrace/query/sql/commit_statement.hpp"
#include "tailrace/query/sql/memory_ceiling.hpp"
#include "tailrace/query/sql/rewrites.hpp"
#include "tailrace/query/sql/scan.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/query/table_time.hpp"

namespace tailrace::query {
namespace {

using duckdb::DataChunk;
using duckdb::ExpressionState;
using duckdb::LogicalType;
using duckdb::ScalarFunction;
using duckdb::string_t;
using duckdb::timestamp_ns_t;
using duckdb::Value;
using duckdb::Vector;

/// A join against up to this many rows hands its keys to the other side's scan.
constexpr std::uint64_t max_join_filter_keys = 4096;

constexpr auto min_idle_pause = std::chrono::microseconds(100);
constexpr auto max_idle_pause = std::chrono::milliseconds(2);

std::int64_t start_nanos(ExpressionState& state) {
  return duckdb::Timestamp::GetEpochNanoSeconds(
      duckdb::MetaTransaction::Get(state.GetContext()).start_timestamp);
}

void now(DataChunk& /*arguments*/, ExpressionState& state, Vector& result) {
  result.Reference(Value::TIMESTAMPNS(timestamp_ns_t(start_nanos(state))));
}

/// Knows the tables that one chunk of a function's arguments names.
class TableClocks {
public:
  explicit TableClocks(ExpressionState& state) : snapshot_(snapshot_of(state.GetContext())) {}

  const TableClock& of(const string_t& table) {
    const std::string name = table.GetString();
    const auto found = clocks_.find(name);
    return (found != clocks_.end() ? found : clocks_.emplace(name, *snapshot_->get(name)).first)
        ->second;
  }

private:
  std::shared_ptr<Snapshot> snapshot_;
  std::map<std::string, TableClock> clocks_;
};

void today(DataChunk& arguments, ExpressionState& state, Vector& result) {
  TableClocks clocks(state);
  Vector days(LogicalType::DATE);
  duckdb::UnaryExecutor::Execute<string_t, duckdb::date_t>(
      arguments.data[0], days, arguments.size(),
      [&](string_t table) { return duckdb::date_t(clocks.of(table).day_of(start_nanos(state))); });
  duckdb::VectorOperations::DefaultCast(days, result, arguments.size());
}

/// `today` has the type of the table's partitioning column, so that the two compare in every way.
duckdb::unique_ptr<duckdb::FunctionData>
bind_today(duckdb::ClientContext& context, ScalarFunction& function,
           duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  const Value name = arguments[0]->IsFoldable()
                         ? duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[0])
                         : Value();
  if (!name.IsNull()) {
    const auto table = snapshot_of(context)->get(name.ToString());
    if (!table->partitioning_columns.empty() &&
        table->partitioning_columns[0].type.scalar == binlog::Scalar::date) {
      function.return_type = LogicalType::DATE;
    }
  }
  return nullptr;
}

void local_time(DataChunk& arguments, ExpressionState& state, Vector& result) {
  TableClocks clocks(state);
  duckdb::BinaryExecutor::Execute<string_t, timestamp_ns_t, timestamp_ns_t>(
      arguments.data[0], arguments.data[1], result, arguments.size(),
      [&](string_t table, timestamp_ns_t local) {
        return timestamp_ns_t(clocks.of(table).to_utc(local.value));
      });
}

/// Text may carry its own offset, which then counts in place of the table's zone.
void local_time_of_text(DataChunk& arguments, ExpressionState& state, Vector& result) {
  TableClocks clocks(state);
  duckdb::BinaryExecutor::Execute<string_t, string_t, timestamp_ns_t>(
      arguments.data[0], arguments.data[1], result, arguments.size(),
      [&](string_t table, string_t text) {
        const auto time =
            Value(text).DefaultCastAs(LogicalType::TIMESTAMP_NS).GetValueUnsafe<timestamp_ns_t>();
        duckdb::timestamp_t coarse;
        bool has_offset = false;
        string_t zone(nullptr, 0);
        duckdb::Timestamp::TryConvertTimestampTZ(text.GetData(), text.GetSize(), coarse, true,
                                                 has_offset, zone);
        return has_offset || !zone.Empty() ? time
                                           : timestamp_ns_t(clocks.of(table).to_utc(time.value));
      });
}

void register_time_functions(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, database_name);
  const auto per_query = [](ScalarFunction function) {
    function.SetStability(duckdb::FunctionStability::CONSISTENT_WITHIN_QUERY);
    function.SetFallible();
    return function;
  };
  // DuckDB's own give TIMESTAMPTZ, which it refuses to compare with TIMESTAMP_NS.
  for (const char* name : {"now", "get_current_timestamp", "transaction_timestamp"}) {
    ScalarFunction& function = loader.GetFunction(name).functions.functions.at(0);
    function.return_type = LogicalType::TIMESTAMP_NS;
    function.function = now;
  }
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType time = LogicalType::TIMESTAMP_NS;
  loader.RegisterFunction(per_query({"today", {text}, text, today, bind_today}));
  loader.RegisterFunction(per_query({"local_time", {text, text}, time, local_time_of_text}));
  loader.RegisterFunction(per_query({"local_time", {text, time}, time, local_time}));
}

duckdb::DuckDB open_database(const io::Root& root, const EngineOptions& options) {
  duckdb::DBConfig config;
  use_root_as_database(config, root);
  if (options.threads != 0) {
    config.options.maximum_threads = options.threads;
  }
  if (options.memory_limit_bytes != 0) {
    config.options.maximum_memory = options.memory_limit_bytes;
    set_memory_ceiling(config, 2 * options.memory_limit_bytes);
  }
  // DuckDB makes it when it is first needed, and removes it again.
  config.options.temporary_directory =
      root.path() / (".spill-" + duckdb::UUID::ToString(duckdb::UUID::GenerateRandomUUID()));
  config.SetOptionByName("autoinstall_known_extensions", false);
  config.SetOptionByName("dynamic_or_filter_threshold", Value::UBIGINT(max_join_filter_keys));
  duckdb::DuckDB database(database_name, &config);
  database.instance->config.SetOption("TimeZone", "UTC");
  database.instance->config.SetOption("Calendar", "gregorian");
  resolve_shadowed_namespaces(*database.instance);
  register_table_functions(*database.instance);
  register_time_functions(*database.instance);
  register_rewrites(*database.instance);
  register_commit_statement(*database.instance, root);
  return database;
}

/// As `Connection::SendQuery`, which would spin while other threads do the work.
duckdb::unique_ptr<duckdb::QueryResult>
run_until_rows(duckdb::Connection& connection, duckdb::unique_ptr<duckdb::SQLStatement> statement,
               ParameterValues values) {
  using Clock = std::chrono::steady_clock;
  using State = duckdb::PendingExecutionResult;
  const auto pending = connection.PendingQuery(std::move(statement), values, true);
  const auto start = Clock::now();
  while (!pending->HasError()) {
    const State state = pending->ExecuteTask();
    if (state == State::NO_TASKS_AVAILABLE || state == State::BLOCKED) {
      // Waking late then adds a fiftieth to the statement's time at most.
      const auto pause = std::min<Clock::duration>((Clock::now() - start) / 50, max_idle_pause);
      pause < min_idle_pause ? std::this_thread::yield() : std::this_thread::sleep_for(pause);
    } else if (state != State::RESULT_NOT_READY && !pending->HasError()) {
      return pending->Execute();
    }
  }
  throw to_error(pending->GetErrorObject());
}

} // namespace

Error to_error(const duckdb::ErrorData& error) {
  // Our own errors come back without a type.
  return Error(error.Type() == duckdb::ExceptionType::INVALID ? error.RawMessage()
                                                              : error.Message());
}

Result run_statement(duckdb::Connection& connection, const duckdb::SQLStatement& statement,
                     ParameterValues values) {
  auto result = std::make_shared<Result::State>(std::make_shared<ScanLog>(), connection.context);
  SessionContext::of(*result->context).log = result->log;
  result->rows = with_plain_errors(
      [&] { return with_causes(run_until_rows(connection, statement.Copy(), std::move(values))); });
  if (result->rows->HasError()) {
    throw to_error(result->rows->GetErrorObject());
  }
  result->has_rows =
      result->rows->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT;
  return Result(std::move(result));
}

// DuckDB's SHOW TABLES lists one schema, and every table here is in its own namespace's. So it
// becomes what the parser makes of SHOW ALL TABLES.
Statement::State::State(duckdb::unique_ptr<duckdb::SQLStatement> parsed)
    : statement(std::move(parsed)) {
  const auto* select = dynamic_cast<duckdb::SelectStatement*>(statement.get());
  const auto* node =
      select != nullptr ? dynamic_cast<duckdb::SelectNode*>(select->node.get()) : nullptr;
  auto* show = node != nullptr ? dynamic_cast<duckdb::ShowRef*>(node->from_table.get()) : nullptr;
  if (show != nullptr && show->show_type == duckdb::ShowType::SHOW_UNQUALIFIED &&
      duckdb::StringUtil::CIEquals(show->table_name, "\"tables\"")) {
    show->table_name = "__show_tables_expanded";
  }
}

struct Engine::State {
  duckdb::DuckDB database;
};

Engine::Engine(const io::Root& root, const EngineOptions& options)
    : state_(with_plain_errors([&] { return new State{open_database(root, options)}; })) {}

Session Engine::connect(const SessionOptions& options) const {
  auto state = std::make_shared<Session::State>(duckdb::Connection(state_->database));
  SessionContext::of(*state->connection.context).options = options;
  return Session(std::move(state));
}

std::vector<Statement> Session::parse(const std::string& sql) {
  std::vector<Statement> statements;
  for (auto& parsed :
       with_plain_errors([&] { return state_->connection.ExtractStatements(sql); })) {
    statements.emplace_back(std::make_shared<Statement::State>(std::move(parsed)));
  }
  return statements;
}

Result Session::execute(const Statement& statement) {
  return run_statement(state_->connection, *statement.state().statement);
}

Result Session::execute(const std::string& sql) {
  std::optional<Result> last;
  for (const Statement& statement : parse(sql)) {
    last = execute(statement);
  }
  if (!last) {
    throw Error("there is no SQL statement to run");
  }
  return *last;
}

void Session::interrupt() { state_->connection.Interrupt(); }

} // namespace tailrace::query
