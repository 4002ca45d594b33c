#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include "tailrace/ingest/ingester.hpp"
#include "tailrace/ingest/scheduler_options.hpp"
#include "tailrace/ingest/work_queue.hpp"

namespace tailrace::ingest {

/// The scheduler was stopped before it finished a request. It is no Error: nothing went wrong.
struct Stopping : std::runtime_error {
  Stopping() : std::runtime_error("the daemon is stopping") {}
};

/// Runs an Ingester on threads: some take turns at locations, and others wait for syncs so that the
/// first never do. Any thread may call it.
class Scheduler {
public:
  /// The ingester must outlive it.
  Scheduler(Ingester& ingester, SchedulerOptions options);

  Ingester& ingester() { return *ingester_; }
  void wake(const std::vector<LocationIngester*>& locations);
  /// Call it every second or so. It starts checkpoints that are due, and retries after obstacles.
  void tick();
  /// See `ingest::catch_up`. Throws Stopping when `stop` comes first.
  CatchUpReport catch_up(const Scope& scope);
  /// Ends the turns, and checkpoints what they published. Gives the obstacles that are left.
  std::vector<Obstacle> stop();

private:
  using Clock = std::chrono::steady_clock;

  struct Record {
    std::uint64_t rows = 0;
    Clock::time_point last_rows;
    Clock::time_point last_checkpoint;
    Clock::time_point next_retry;
    Clock::duration retry_pause{};
  };

  bool take_turn(LocationIngester& location, Workspace& workspace);
  std::uint64_t rows_of(const std::vector<LocationIngester*>& locations);

  Ingester* ingester_;
  SchedulerOptions options_;
  std::mutex mutex_;
  std::unordered_map<LocationIngester*, Record> records_;
  std::vector<Workspace> workspaces_;
  WorkQueue checkpoints_;
  WorkQueue writebacks_;
  WorkQueue turns_;
};

} // namespace tailrace::ingest
