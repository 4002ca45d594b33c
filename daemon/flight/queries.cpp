#include "tailrace/daemon/flight/queries.hpp"

#include <deque>
#include <fmt/format.h>
#include <future>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/daemon/flight/arrow_input.hpp"
#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/query/analytics/cursors.hpp"
#include "tailrace/query/message_slices.hpp"

namespace tailrace::flight {

/// A handle, which has no values, or a ticket.
struct StatementRecord {
  std::string id;
  /// Empty in the ticket of a commit, which has been carried out.
  std::string sql;
  std::string values;

  friend auto fields_of(StatementRecord& record) {
    return std::tie(record.id, record.sql, record.values);
  }
};

namespace {

constexpr io::RecordKind statement_kind{"TRSTMENT", 1};
/// A ticket holds both, and must fit in any client's message.
constexpr std::size_t max_sql_bytes = 1 << 20;
constexpr std::size_t max_values_bytes = 2 << 20;
constexpr std::size_t max_all_values_bytes = 128 << 20;
/// Each has two threads and a batch of rows.
constexpr std::size_t max_open_queries = 512;
constexpr std::size_t max_remembered_connections = 16384;

std::string random_id() {
  const binlog::LogId id = binlog::LogId::random();
  return {id.bytes.begin(), id.bytes.end()};
}

StatementRecord read_statement(const std::string& bytes) {
  try {
    return io::decode_record<StatementRecord>(statement_kind, bytes, {});
  } catch (const Error&) {
    throw Error("the ticket or statement handle is not one that Tailrace gave out");
  }
}

/// Runs a statement for each row of values, and gives all the results as one.
class Execution {
public:
  explicit Execution(StatementRecord ticket) : ticket_(std::move(ticket)) {}

  /// The first call gives a batch without rows, for its schema.
  ArrowBatch operator()(query::Session& session) {
    if (!statement_) {
      statement_ = std::make_shared<query::AdmittedStatement>(session, ticket_.sql);
      if (statement_->is_commit()) {
        throw Error("a ticket cannot hold a commit");
      }
      values_ = value_rows(ticket_.values);
      rows_ = statement_->execute(values_.at(next_values_++));
      return empty_batch(rows_.schema);
    }
    ArrowBatch batch = rows_.next();
    while (batch == nullptr && next_values_ < values_.size()) {
      const auto schema = std::exchange(rows_, {}).schema;
      rows_ = statement_->execute(values_[next_values_++]);
      if (!have_same_fields(*schema, *rows_.schema)) {
        throw Error("the result's columns differ from one row of values to the next");
      }
      batch = rows_.next();
    }
    return batch;
  }

private:
  StatementRecord ticket_;
  std::shared_ptr<query::AdmittedStatement> statement_;
  std::vector<ArrowBatch> values_;
  std::size_t next_values_ = 0;
  ArrowRows rows_;
};

} // namespace

struct Queries::OpenQuery {
  OpenQuery(Queries& owner, Gate::Pass place, const std::string& id, std::unique_ptr<Job> started)
      : queries(&owner), pass(std::move(place)), job(std::move(started)) {
    const std::scoped_lock lock(queries->mutex_);
    entry = queries->running_.emplace(id, job.get());
  }
  ~OpenQuery() {
    const std::scoped_lock lock(queries->mutex_);
    queries->running_.erase(entry);
  }

  ArrowBatch advance() const {
    try {
      return job->advance();
    } catch (...) {
      ++queries->failed_;
      throw;
    }
  }

  Queries* queries;
  Gate::Pass pass;
  std::unique_ptr<Job> job;
  std::multimap<std::string, Job*>::iterator entry;
  std::deque<query::MessageSlice> slices;
};

std::size_t query_threads(const daemon::FlightConfig& config) {
  return config.threads != 0 ? config.threads : std::max<std::size_t>(1, io::usable_cores() / 2);
}

Queries::Queries(io::Root root, const daemon::Tokens& tokens, const daemon::FlightConfig& config)
    : root_(std::move(root)), tokens_(&tokens), open_(max_open_queries), turns_(config.max_queries),
      values_(max_all_values_bytes), pins_(max_remembered_connections), config_(config) {}

void Queries::reload(const daemon::FlightConfig& config) {
  turns_.set_limit(config.max_queries);
  const std::scoped_lock lock(mutex_);
  if (config.memory_bytes != config_.memory_bytes || config.threads != config_.threads ||
      config.spill_bytes != config_.spill_bytes) {
    sandbox_.reset();
  }
  config_ = config;
}

void Queries::collect(daemon::Metrics& metrics) const {
  metrics.gauge("flight_open_queries", "Remote queries that have begun and not ended.",
                static_cast<double>(open_.inside()));
  metrics.gauge("flight_running_queries", "Remote queries that are computing.",
                static_cast<double>(turns_.inside()));
  metrics.counter("flight_queries_total", "Remote queries whose rows were asked for.",
                  static_cast<double>(started_));
  metrics.counter("flight_failed_queries_total",
                  "Remote queries that failed, or were refused, cancelled or timed out.",
                  static_cast<double>(failed_));
}

query::Session Queries::connect(std::shared_ptr<query::ReadPins> pins) {
  const std::scoped_lock lock(mutex_);
  if (sandbox_ && sandbox_->is_broken()) {
    daemon::log_warning("flight: a query broke the SQL engine, so a new one takes its place");
    sandbox_.reset();
  }
  if (!sandbox_) {
    // The engine's threads take their priority from the one that makes it.
    std::async(std::launch::async, [this] {
      yield_to_ingestion();
      sandbox_.emplace(root_, query::EngineOptions{query_threads(config_), config_.memory_bytes},
                       config_.spill_bytes);
    }).get();
  }
  return sandbox_->connect(std::move(pins));
}

std::unique_ptr<Queries::OpenQuery> Queries::start(const Call& call, const std::string& id,
                                                   Job::Step step) {
  Gate::Pass pass = open_.try_enter();
  if (!pass) {
    throw CallError(CallError::Kind::unavailable,
                    fmt::format("{} queries are open already", max_open_queries), "try again soon");
  }
  std::unique_lock lock(mutex_);
  const auto timeout = config_.query_timeout;
  std::shared_ptr<query::ReadPins> pins;
  if (tokens_->access_of_header(call.authorization) == daemon::Access::read_write) {
    const std::string connection = call.peer + " " + call.authorization;
    pins = pins_.find(connection);
    if (!pins) {
      pins = std::make_shared<query::ReadPins>();
      pins_.put(connection, pins, 1);
    }
  }
  lock.unlock();
  return std::make_unique<OpenQuery>(
      *this, std::move(pass), id,
      std::make_unique<Job>(call, turns_, timeout, connect(std::move(pins)), std::move(step)));
}

query::StatementShape Queries::shape_of(const Call& call, const std::string& sql,
                                        const std::string& values, bool runs_commit) {
  query::StatementShape shape;
  const auto step = [&](query::Session& session) -> ArrowBatch {
    query::AdmittedStatement statement(session, sql);
    if (statement.is_commit() &&
        tokens_->access_of_header(call.authorization) != daemon::Access::read_write) {
      throw CallError(CallError::Kind::forbidden, "a commit needs the read-write token");
    }
    shape = statement.describe(value_rows(values).at(0));
    if (statement.is_commit() && runs_commit) {
      statement.execute(nullptr).next();
    }
    return nullptr;
  };
  start(call, random_id(), step)->advance();
  return shape;
}

std::string Queries::handle_of(const std::string& sql) {
  if (sql.size() > max_sql_bytes) {
    throw Error(fmt::format("the statement is longer than {} bytes", max_sql_bytes));
  }
  return io::encode_record(statement_kind, StatementRecord{random_id(), sql});
}

Prepared Queries::prepare(const Call& call, const std::string& sql) {
  std::string handle = handle_of(sql);
  const query::StatementShape shape = shape_of(call, sql, "", false);
  return {std::move(handle), shape.result, shape.parameters};
}

void Queries::bind(const std::string& handle, const ArrowRows& values) {
  constexpr std::size_t entry_bytes = 256;
  const std::string id = read_statement(handle).id;
  values_.erase(id);
  const std::string bytes = pack_values(values, max_values_bytes);
  values_.put(id, bytes, entry_bytes + id.size() + bytes.size());
}

void Queries::close(const std::string& handle) { values_.erase(read_statement(handle).id); }

std::shared_ptr<arrow::Schema> Queries::describe(const Call& call, const std::string& handle) {
  const StatementRecord statement = read_statement(handle);
  return shape_of(call, statement.sql, values_.find(statement.id), false).result;
}

Planned Queries::plan(const Call& call, const std::string& handle) {
  StatementRecord ticket = read_statement(handle);
  ticket.values = values_.find(ticket.id);
  ticket.id = random_id();
  const auto result = shape_of(call, ticket.sql, ticket.values, true).result;
  if (have_same_fields(*result, *empty_schema())) {
    ticket.sql.clear();
  }
  return {io::encode_record(statement_kind, ticket), ticket.id, result};
}

ArrowRows Queries::read(const Call& call, const std::string& ticket) {
  const StatementRecord statement = read_statement(ticket);
  if (statement.sql.empty()) {
    return {empty_schema(), [] { return nullptr; }};
  }
  if (statement.sql.size() > max_sql_bytes || statement.values.size() > max_values_bytes) {
    throw Error("the ticket is longer than any that Tailrace gives out");
  }
  ++started_;
  const std::shared_ptr<OpenQuery> open = start(call, statement.id, Execution(statement));
  const auto next = [open]() -> ArrowBatch {
    if (open->slices.empty()) {
      const ArrowBatch batch = open->advance();
      if (batch == nullptr) {
        return nullptr;
      }
      open->slices.append_range(query::message_slices(batch));
    }
    ArrowBatch slice = std::move(open->slices.front().rows);
    open->slices.pop_front();
    return slice;
  };
  return {schema_of(open->advance()), next};
}

bool Queries::cancel(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto [first, last] = running_.equal_range(id);
  for (auto entry = first; entry != last; ++entry) {
    entry->second->cancel({CallError::Kind::cancelled, "the query was cancelled"});
  }
  return first != last;
}

} // namespace tailrace::flight
