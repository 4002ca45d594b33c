#pragma once

// The daemon's schedule: merge, verify and purge each table once a day, and look after the logs.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "tailrace/ingest/requests.hpp"
#include "tailrace/merge/job_options.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::daemon {

struct TableSchedule {
  bool is_enabled = true;
  /// Since midnight on the clock of the table's zone. Without it, half an hour after its day ends,
  /// which leaves slow producers time and is still before most people look.
  std::optional<std::chrono::seconds> at;
  /// Also runs this long after the last run. Late rows then reach Parquet sooner, in more files.
  std::optional<std::chrono::seconds> every;
  /// Otherwise merged rows are verified and stay in intraday too, which costs only space.
  bool purges = true;
  bool compresses_logs = true;
  /// Without it no log is ever deleted. A deleted log can no longer repair a damaged store.
  std::optional<std::chrono::seconds> log_retention;

  bool operator==(const TableSchedule&) const = default;
};

struct MaintenanceSettings {
  TableSchedule defaults;
  /// By `Namespace.Table`, in any case.
  std::map<std::string, TableSchedule> tables;
  std::uint64_t memory_bytes = merge::default_memory_bytes;
  /// 0 means one for each core.
  std::size_t threads = 0;

  const TableSchedule& schedule_of(const binlog::TableName& table) const;
  bool operator==(const MaintenanceSettings&) const = default;
};

/// Each run sweeps every closed partition, and a run that fell due while the daemon was down is
/// made up at once. One that fails is tried again after a minute, and then at up to an hour.
class Maintenance {
public:
  Maintenance(const io::Root& root, MaintenanceSettings settings, ingest::Report report);

  /// Returns soon after `stop`, and never throws. Ingestion must outlast it, since jobs ask it to
  /// catch up and to drop rows.
  void run(const std::stop_token& stop);
  /// Does what is due at this time of the system clock.
  void run_due(std::int64_t now_nanos, const std::stop_token& stop = {});

private:
  void look_after(const schema::Table& table, std::int64_t now_nanos,
                  const merge::JobOptions& options);

  io::Root root_;
  MaintenanceSettings settings_;
  ingest::Report report_;
  std::optional<schema::Catalog> catalog_;
  /// When each table's logs were last looked after.
  std::map<binlog::TableName, std::int64_t> logs_kept_nanos_;
  /// No table is tried before this time, after a failure that could not even be recorded.
  std::map<binlog::TableName, std::int64_t> paused_until_nanos_;
};

} // namespace tailrace::daemon
