#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "tailrace/binlog/log_sync.hpp"
#include "tailrace/ingest/log_follower.hpp"

namespace tailrace::ingest {

/// A turn of this size takes some milliseconds, so a backlog does not keep other locations waiting.
inline constexpr std::uint64_t turn_budget_bytes = 16 << 20;

/// What all locations of a root share. It outlives them.
struct IngestContext {
  io::Root root;
  LogCatalog* catalog;
  listeners::ListenerSource* listeners;
  Report report;
  /// Told when a location starts or stops being unable to record its obstacle.
  std::function<void(bool)> on_unrecorded;
};

/// All the writing that one location gets. A failure stops only this location: it becomes its
/// obstacle, and the next call tries again. Any thread may call it; a checkpoint does not wait for
/// a turn, and the other calls take turns.
class LocationIngester {
public:
  /// Reads nothing yet.
  LocationIngester(const IngestContext& context, binlog::Location location)
      : context_(&context), location_(std::move(location)) {}

  struct Turn {
    bool has_more = false;
    std::uint64_t rows = 0; ///< that became visible
  };

  const binlog::Location& location() const { return location_; }
  std::optional<Obstacle> obstacle() const;
  /// Log bytes taken in since the last checkpoint began.
  std::uint64_t unsynced_bytes() const { return unsynced_bytes_; }
  /// The same since the last `end_segment`, if that was later.
  std::uint64_t unwritten_bytes() const { return unwritten_bytes_; }
  /// Whether `checkpoint` has anything to do.
  bool needs_checkpoint() const;

  /// Takes in about `budget_bytes` of logs at most, and publishes the complete transactions.
  Turn take_turn(Workspace& workspace, std::uint64_t budget_bytes);
  /// For a backlog that is about to be written back: later rows go to another file. ext4 locks a
  /// file against appends while it finds room on the disk, which can take as long as its queue.
  void end_segment();
  /// Starts the disk on the ended segments, which the next checkpoint will sync. It is only a hint.
  void start_writeback();
  /// Makes what is published durable, and removes files that are no longer needed.
  void checkpoint();
  /// Frees the memory of ImportStates, unless it is busy. The next rows load them again.
  void rest();

  // These throw when they fail, and are durable when they return. requests.hpp describes them.
  void drop_rows(std::uint64_t end_row);
  SkipReport skip(const io::Path& log, bool dry_run, Workspace& workspace);
  RebuildReport rebuild(bool dry_run, Workspace& workspace);

private:
  /// Opens the store on first use.
  storage::LocationStore& store();
  storage::LocationStore* opened_store() const;
  void require_undamaged();
  void checkpoint_or_throw();
  void sync_logs(const storage::LocationState& from, const storage::LocationState& to);
  std::optional<Obstacle> check_other_files();
  void report_voids(const storage::LocationState& before,
                    const storage::LocationState& after) const;
  void set_obstacle(std::optional<Obstacle>& slot, std::optional<Obstacle> obstacle);

  const IngestContext* context_;
  binlog::Location location_;
  std::atomic<std::uint64_t> unsynced_bytes_ = 0;
  std::atomic<std::uint64_t> unwritten_bytes_ = 0;
  /// The rows in ended segments, and those of them that the disk has been started on.
  std::atomic<std::uint64_t> ended_rows_ = 0;
  std::atomic<std::uint64_t> hinted_rows_ = 0;

  /// Of the logs whose last sync failed. The store runs one checkpoint at a time, which guards it.
  std::map<io::Path, binlog::LogSync> log_syncs_;

  std::mutex turn_mutex_;
  std::optional<LogFollower> follower_;
  /// Finished logs that were found unchanged, with their change times.
  std::set<std::pair<std::string, std::int64_t>> checked_logs_;
  std::shared_ptr<const LocationLogs> checked_listing_;

  mutable std::mutex mutex_;
  std::unique_ptr<storage::LocationStore> store_;
  std::optional<Obstacle> turn_obstacle_;
  std::optional<Obstacle> checkpoint_obstacle_;
  /// The cause in the obstacle file; nothing while that is unknown.
  std::optional<std::string> recorded_cause_;
  std::string reported_cause_;
  bool is_unrecorded_ = false;
};

} // namespace tailrace::ingest
