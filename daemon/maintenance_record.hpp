#pragma once

// What the schedule last did with each table, stored for `status` and for the next daemon.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/merge/jobs.hpp"

namespace tailrace::daemon {

enum class Job : std::uint8_t { merge, check, logs };

struct Failure {
  /// `check` is verification and purge.
  Job job = Job::merge;
  /// Nothing when it is the whole table's.
  std::optional<binlog::Partition> partition;
  std::string text;
};

struct MaintenanceRecord {
  /// When the last run began; before the first, since when there may have been work for one.
  std::int64_t last_run_nanos = 0;
  /// How many runs in a row have failed.
  std::uint32_t failed_runs = 0;
  /// What the last run did; empty before the first.
  std::string summary;
  std::vector<Failure> failures;
};

/// Nothing when there is none, or it is damaged: the next run then writes another.
std::optional<MaintenanceRecord> read_maintenance_record(const io::Root& root,
                                                         const binlog::TableName& table);
void update_maintenance_record(const io::Root& root, const binlog::TableName& table,
                               const std::function<void(MaintenanceRecord&)>& change);

/// Forgets the recorded failures of partitions that the same job, run by hand, has now got through.
void forget_mended_failures(const io::Root& root, const schema::Table& table, Job job,
                            const merge::Selection& selection, const merge::JobReport& report);

/// One line for each failure that still stands.
std::vector<std::string> maintenance_problems(const binlog::TableName& table,
                                              const MaintenanceRecord& record);

} // namespace tailrace::daemon
