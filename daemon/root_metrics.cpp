#include "tailrace/daemon/root_metrics.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace tailrace::daemon {
namespace {

/// Any log can name a table, so those that are not deployed share one label.
constexpr std::string_view undeployed = "(not deployed)";

double number(std::uint64_t count) { return static_cast<double>(count); }
double seconds_of(std::int64_t nanos) { return static_cast<double>(nanos) / 1e9; }

void add_ingestion(std::string_view table, const Totals& totals, Metrics& metrics) {
  const Metrics::Labels labels{{"table", table}};
  metrics.counter("rows_total", "Rows ever taken in.", number(totals.rows), labels);
  metrics.gauge("intraday_rows", "Rows that have not been purged from the intraday store.",
                number(totals.rows - totals.purged_rows), labels);
  metrics.gauge("unsynced_rows", "Visible rows that no checkpoint holds yet.",
                number(totals.rows - totals.durable_rows), labels);
  metrics.gauge("checkpoint_age_seconds", "How long visible rows have waited for a checkpoint.",
                totals.unsynced_seconds, labels);
  metrics.gauge("lag_bytes", "Log bytes not taken in yet.", number(totals.bytes_behind), labels);
  metrics.gauge("lag_seconds", "Age of the oldest frame not taken in yet.", totals.seconds_behind,
                labels);
  metrics.gauge("last_row_timestamp_seconds", "When rows were last taken in; 0 for never.",
                seconds_of(totals.updated_nanos), labels);
  for (std::size_t health = 0; health < totals.locations.size(); ++health) {
    metrics.gauge("locations", "Locations by state.", number(totals.locations.at(health)),
                  {{"table", table}, {"state", health_name(static_cast<ingest::Health>(health))}});
  }
}

void add_history(std::string_view table, const std::vector<MergedPartition>& history,
                 Metrics& metrics) {
  MergedPartition all;
  for (const MergedPartition& each : history) {
    all.rows += each.rows;
    all.size_bytes += each.size_bytes;
    all.merged_nanos = std::max(all.merged_nanos, each.merged_nanos);
  }
  const Metrics::Labels labels{{"table", table}};
  metrics.gauge("history_rows", "Rows in Parquet files.", number(all.rows), labels);
  metrics.gauge("history_bytes", "Size of the Parquet files.", number(all.size_bytes), labels);
  metrics.gauge("history_partitions", "Merged partitions.", number(history.size()), labels);
  metrics.gauge("last_merge_timestamp_seconds",
                "When a Parquet file was last written; 0 for never.", seconds_of(all.merged_nanos),
                labels);
}

void add_schedule(std::string_view table, const MaintenanceRecord& record, Metrics& metrics) {
  const Metrics::Labels labels{{"table", table}};
  metrics.gauge("schedule_failures", "Failures of scheduled jobs that still stand.",
                number(record.failures.size()), labels);
  metrics.gauge("schedule_last_run_timestamp_seconds",
                "When the last scheduled merge began; 0 for never.",
                record.summary.empty() ? 0 : seconds_of(record.last_run_nanos), labels);
}

} // namespace

void add_root_metrics(const Survey& survey, Metrics& metrics) {
  const RootStatus& status = survey.status;
  metrics.gauge("healthy", "1 when `tailrace status` exits with 0.", status.is_healthy() ? 1 : 0);
  metrics.gauge("problems", "Problems in `tailrace status`, stuck locations aside.",
                number(status.problems.size()));
  metrics.gauge("stuck_locations", "Locations that need somebody to act.",
                number(std::ranges::count(status.locations, ingest::Health::stuck,
                                          &ingest::LocationStatus::health)));
  for (const binlog::TableName& name : status.tables) {
    add_ingestion(name.text(), survey.tables.at(name).totals, metrics);
    add_history(name.text(), *survey.tables.at(name).history, metrics);
  }
  Totals strays;
  for (const ingest::LocationStatus& each : status.locations) {
    if (!std::binary_search(status.tables.begin(), status.tables.end(), each.location.table)) {
      strays.add(each, 0);
    }
  }
  if (strays.locations != Totals{}.locations) {
    add_ingestion(undeployed, strays, metrics);
  }
  for (const auto& [name, record] : status.schedules) {
    add_schedule(name.text(), record, metrics);
  }
  for (const Feed& feed : status.feeds) {
    metrics.gauge("source_silent", "1 while an expected source is past its longest silence.",
                  feed.state == Feed::State::silent ? 1 : 0,
                  {{"table", feed.table.text()}, {"source", feed.source}});
  }
  for (const Disk& disk : survey.disks) {
    const Metrics::Labels labels{{"folder", disk.folder}};
    metrics.gauge("disk_free_bytes", "Space left on the folder's file system.",
                  number(disk.free_bytes), labels);
    metrics.gauge("disk_size_bytes", "Size of the folder's file system.", number(disk.size_bytes),
                  labels);
  }
}

void add_process_metrics(std::int64_t started_nanos, Metrics& metrics) {
  metrics.gauge("start_timestamp_seconds", "When the daemon started.", seconds_of(started_nanos));
  std::uint64_t pages = 0;
  std::uint64_t resident_pages = 0;
  std::uint64_t file_pages = 0;
  if (std::ifstream("/proc/self/statm") >> pages >> resident_pages >> file_pages) {
    metrics.gauge("memory_bytes", "The daemon's resident memory, mapped files aside.",
                  number((resident_pages - file_pages) * ::sysconf(_SC_PAGESIZE)));
  }
}

} // namespace tailrace::daemon
