#pragma once

#include <atomic>

#include "tailrace/daemon/config.hpp"
#include "tailrace/daemon/flight/job.hpp"
#include "tailrace/daemon/flight/recent_values.hpp"
#include "tailrace/daemon/runtime/metrics.hpp"
#include "tailrace/daemon/runtime/tokens.hpp"
#include "tailrace/query/sql/sandbox.hpp"

namespace tailrace::flight {

/// Half of them, so that ingestion keeps the rest, unless the settings name a number.
std::size_t query_threads(const daemon::FlightConfig& config);

/// The statements of all clients; Service describes the calls. Any thread may call it.
class Queries {
public:
  Queries(io::Root root, const daemon::Tokens& tokens, const daemon::FlightConfig& config);

  /// Queries that are running keep their limits.
  void reload(const daemon::FlightConfig& config);
  void collect(daemon::Metrics& metrics) const;
  /// Starts the engine on first use, and again if it has broken.
  query::Session connect(std::shared_ptr<query::ReadPins> pins = nullptr);

  static std::string handle_of(const std::string& sql);
  Prepared prepare(const Call& call, const std::string& sql);
  void bind(const std::string& handle, const ArrowRows& values);
  void close(const std::string& handle);
  std::shared_ptr<arrow::Schema> describe(const Call& call, const std::string& handle);
  Planned plan(const Call& call, const std::string& handle);
  ArrowRows read(const Call& call, const std::string& ticket);
  bool cancel(const std::string& id);

private:
  struct OpenQuery;

  std::unique_ptr<OpenQuery> start(const Call& call, const std::string& id, Job::Step step);
  query::StatementShape shape_of(const Call& call, const std::string& sql,
                                 const std::string& values, bool runs_commit);

  io::Root root_;
  const daemon::Tokens* tokens_;
  /// Queries that have begun, and those of them that are computing.
  Gate open_;
  Gate turns_;
  /// By prepared statement, in Arrow's IPC format.
  RecentValues<std::string> values_;
  /// By connection.
  RecentValues<std::shared_ptr<query::ReadPins>> pins_;
  std::atomic<std::uint64_t> started_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;

  std::mutex mutex_;
  daemon::FlightConfig config_;
  std::optional<query::Sandbox> sandbox_;
  std::multimap<std::string, Job*> running_;
};

} // namespace tailrace::flight
