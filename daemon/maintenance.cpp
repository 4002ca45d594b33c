#include "tailrace/daemon/maintenance.hpp"

#include <fmt/format.h>

#include <set>

#include "tailrace/daemon/maintenance_record.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/log_upkeep.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/partition.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::daemon {
namespace {

using namespace std::chrono_literals;
using ingest::Severity;
using std::chrono::nanoseconds;

constexpr nanoseconds default_delay = 30min;
constexpr nanoseconds first_retry = 1min;
constexpr nanoseconds longest_retry = 1h;
constexpr nanoseconds log_interval = 1min;

/// Days that begin at the scheduled time: a run is due in each, whatever the clocks do.
binlog::DayCalendar run_calendar(const schema::Table& table, const TableSchedule& schedule) {
  binlog::DayCalendar calendar = schema::day_calendar(table);
  const nanoseconds at =
      schedule.at ? *schedule.at : std::chrono::seconds(table.day_start_seconds) + default_delay;
  calendar.day_start_seconds = static_cast<std::int32_t>(at / 1s);
  return calendar;
}

bool is_due(const schema::Table& table, const TableSchedule& schedule,
            const MaintenanceRecord& record, std::int64_t now_nanos) {
  const nanoseconds waited(now_nanos - record.last_run_nanos);
  const nanoseconds retry =
      std::min(longest_retry, first_retry * (1 << std::min(record.failed_runs, 8U)) / 2);
  if ((record.failed_runs > 0 && waited >= retry) ||
      (schedule.every && waited >= *schedule.every) || waited < -24h) {
    return true;
  }
  const binlog::DayCalendar calendar = run_calendar(table, schedule);
  return calendar.day_of(now_nanos) > calendar.day_of(record.last_run_nanos);
}

/// A table that no daemon has looked after has missed each run since its oldest rows came.
std::int64_t waiting_since(const io::Root& root, const schema::Table& table,
                           std::int64_t now_nanos) {
  std::int64_t oldest = now_nanos;
  for (const binlog::Partition& partition : storage::list_intraday_partitions(root, table.name)) {
    for (const binlog::Location& location :
         storage::list_intraday_locations(root, table.name, partition)) {
      try {
        const storage::LocationState state = storage::read_visible_state(root, location);
        oldest = state.end_row > state.first_row ? std::min(oldest, state.updated_nanos) : oldest;
      } catch (const Error&) { // NOLINT(bugprone-empty-catch): `status` shows it already
      }
    }
  }
  return oldest;
}

/// Runs a job, and adds whatever went wrong to the failures. Only a stop gets through.
merge::JobReport attempt(Job job, const merge::JobOptions& options, std::vector<Failure>& failures,
                         const std::function<merge::JobReport()>& work) {
  try {
    merge::JobReport report = work();
    for (const merge::Problem& problem : report.problems) {
      failures.push_back({job, problem.partition, problem.text});
    }
    return report;
  } catch (const std::exception& error) {
    options.check_stop();
    failures.push_back({job, std::nullopt, error.what()});
    return {};
  }
}

/// Returns the summary.
std::string sweep(const io::Root& root, const schema::Table& table, const TableSchedule& schedule,
                  std::int64_t now_nanos, const merge::JobOptions& options,
                  std::vector<Failure>& failures) {
  const merge::Selection closed = merge::Selection::closed_partitions(now_nanos);
  const merge::JobReport merged = attempt(Job::merge, options, failures, [&] {
    return merge::merge_table(root, table, closed, merge::MergeMode::add, options);
  });
  std::string summary = fmt::format("merged {} of {}", merge::counted(merged.rows, "row"),
                                    merge::counted(merged.partitions.size(), "partition"));
  if (schedule.purges) {
    const merge::JobReport purged = attempt(Job::check, options, failures, [&] {
      return merge::purge_table(root, table, closed, {}, options);
    });
    return fmt::format("{}; verified and purged {}", summary, merge::counted(purged.rows, "row"));
  }
  std::set<binlog::Partition> unverified(merged.partitions.begin(), merged.partitions.end());
  for (const Failure& failure :
       read_maintenance_record(root, table.name).value_or(MaintenanceRecord{}).failures) {
    if (failure.job == Job::check && failure.partition) {
      unverified.insert(*failure.partition);
    }
  }
  for (const binlog::Partition& partition : unverified) {
    attempt(Job::check, options, failures, [&] {
      return merge::verify_table(root, table, merge::Selection::one(partition), options);
    });
  }
  return summary;
}

} // namespace

Maintenance::Maintenance(const io::Root& root, MaintenanceSettings settings, ingest::Report report)
    : root_(root), settings_(std::move(settings)), report_(std::move(report)) {}

const TableSchedule& MaintenanceSettings::schedule_of(const binlog::TableName& table) const {
  const auto found = std::ranges::find_if(
      tables, [&](const auto& entry) { return schema::same_name(entry.first, table.text()); });
  return found == tables.end() ? defaults : found->second;
}

void Maintenance::look_after(const schema::Table& table, std::int64_t now_nanos,
                             const merge::JobOptions& options) {
  const TableSchedule& schedule = settings_.schedule_of(table.name);
  std::optional<MaintenanceRecord> record = read_maintenance_record(root_, table.name);
  if (!record) {
    record = {.last_run_nanos = waiting_since(root_, table, now_nanos)};
    update_maintenance_record(root_, table.name,
                              [&](MaintenanceRecord& stored) { stored = *record; });
  }
  // Replaces the recorded failures of the logs' upkeep, or of the other jobs.
  const auto record_failures = [&](bool of_logs, const std::vector<Failure>& failures,
                                   MaintenanceRecord& stored) {
    for (const Failure& failure : failures) {
      if (!std::ranges::contains(stored.failures, failure.text, &Failure::text)) {
        report_(Severity::error, failure.text);
      }
    }
    std::erase_if(stored.failures,
                  [&](const Failure& failure) { return (failure.job == Job::logs) == of_logs; });
    stored.failures.append_range(failures);
  };

  const bool is_sweeping = schedule.is_enabled && is_due(table, schedule, *record, now_nanos);
  if (is_sweeping) {
    std::vector<Failure> failures;
    const std::string summary = sweep(root_, table, schedule, now_nanos, options, failures);
    update_maintenance_record(root_, table.name, [&](MaintenanceRecord& stored) {
      stored.last_run_nanos = now_nanos;
      stored.failed_runs = failures.empty() ? 0 : stored.failed_runs + 1;
      stored.summary = summary;
      record_failures(false, failures, stored);
    });
  }
  std::int64_t& kept_nanos = logs_kept_nanos_.try_emplace(table.name, now_nanos).first->second;
  if (is_sweeping || std::chrono::abs(nanoseconds(now_nanos - kept_nanos)) >= log_interval) {
    kept_nanos = now_nanos;
    if (!root_.fs().list(storage::retired_directory(root_, table.name)).empty()) {
      const merge::HistoryLock removes_retired_files(root_, table, options.stop);
    }
    merge::JobOptions gently = options;
    gently.threads = 1;
    std::vector<Failure> failures;
    for (std::string& problem :
         merge::keep_logs(root_, table, {}, {schedule.compresses_logs, schedule.log_retention},
                          gently)
             .problems) {
      failures.push_back({Job::logs, std::nullopt, std::move(problem)});
    }
    if (!failures.empty() || std::ranges::contains(record->failures, Job::logs, &Failure::job)) {
      update_maintenance_record(root_, table.name, [&](MaintenanceRecord& stored) {
        record_failures(true, failures, stored);
      });
    }
  }
}

void Maintenance::run_due(std::int64_t now_nanos, const std::stop_token& stop) {
  catalog_ ? void(catalog_->refresh()) : void(catalog_.emplace(root_));
  const merge::JobOptions options{
      .memory_bytes = settings_.memory_bytes,
      .threads = settings_.threads,
      .stop = stop,
      .on_result = [&](const std::string& line) { report_(Severity::info, line); }};
  for (const binlog::TableName& name : catalog_->tables()) {
    if (stop.stop_requested() || now_nanos < paused_until_nanos_[name]) {
      continue;
    }
    try {
      if (const auto table = catalog_->current(name); table && !table->index_of) {
        look_after(*table, now_nanos, options);
      }
    } catch (const std::exception& error) {
      paused_until_nanos_[name] = now_nanos + first_retry.count();
      if (!stop.stop_requested()) {
        report_(Severity::error,
                fmt::format("the schedule of {} failed: {}", name.text(), error.what()));
      }
    }
  }
}

void Maintenance::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    nanoseconds pause = 1s;
    try {
      run_due(binlog::system_nanos(), stop);
    } catch (const std::exception& error) {
      report_(Severity::error, fmt::format("the schedule failed: {}", error.what()));
      pause = first_retry;
    }
    io::sleep_unless_stopped(pause, stop);
  }
}

} // namespace tailrace::daemon
