#pragma once

// A root's status summed by table and source, with history and the disks, for metrics and the page.

#include <array>
#include <memory>

#include "tailrace/daemon/root_status.hpp"

namespace tailrace::daemon {

/// Of some locations. Ages are the greatest among them.
struct Totals {
  /// How many are in each `ingest::Health`.
  std::array<std::size_t, 4> locations{};
  std::uint64_t rows = 0;
  std::uint64_t durable_rows = 0;
  std::uint64_t purged_rows = 0;
  std::uint64_t bytes_behind = 0;
  double seconds_behind = 0;
  /// How long visible rows have waited for a checkpoint.
  double unsynced_seconds = 0;
  /// When rows last arrived, and in which partition; 0 for never.
  std::int64_t updated_nanos = 0;
  binlog::Partition partition;

  void add(const ingest::LocationStatus& location, double unsynced_for_seconds);
  ingest::Health worst() const;
};

struct MergedPartition {
  binlog::Partition partition;
  std::uint64_t rows = 0;
  std::uint64_t size_bytes = 0;
  std::size_t files = 0;
  /// When its newest file was written.
  std::int64_t merged_nanos = 0;
};

struct TableSurvey {
  Totals totals;
  std::map<std::string, Totals> sources;
  std::shared_ptr<const std::vector<MergedPartition>> history =
      std::make_shared<std::vector<MergedPartition>>();
};

struct Disk {
  /// `logs`, `intraday` or `historical`, each of which may be a file system of its own.
  std::string folder;
  std::uint64_t size_bytes = 0;
  /// For an unprivileged user.
  std::uint64_t free_bytes = 0;
};

struct Survey {
  RootStatus status;
  /// Those that are deployed, and those that only logs name.
  std::map<binlog::TableName, TableSurvey> tables;
  std::vector<Disk> disks;
};

/// Use it from one thread at a time. Ages are as exact as its surveys are frequent.
class Surveyor {
public:
  explicit Surveyor(const io::Root& root) : root_(root), status_(root) {}

  Survey survey(const Config& config);

private:
  struct Unsynced {
    std::uint64_t durable_rows = 0;
    std::int64_t since_nanos = 0;
  };
  struct KnownHistory {
    /// When the locations table, which every change to history rewrites, had last changed.
    std::int64_t changed_nanos = 0;
    std::shared_ptr<const std::vector<MergedPartition>> partitions;
  };

  void add_locations(Survey& survey);
  void add_history(const binlog::TableName& table, TableSurvey& survey);

  io::Root root_;
  RootStatusReader status_;
  std::map<binlog::Location, Unsynced> unsynced_;
  std::map<binlog::TableName, KnownHistory> histories_;
};

} // namespace tailrace::daemon
