#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "tailrace/ingest/requests.hpp"
#include "tailrace/ingest/scheduler_options.hpp"

namespace tailrace::ingest {

struct ServiceOptions {
  SchedulerOptions scheduler;
  /// How often every log is looked at, in case a change gave no event, as on a network file system.
  std::chrono::milliseconds rescan_interval = std::chrono::seconds(1);
  /// Off, only rescans find changes.
  bool uses_inotify = true;
  Report report;
};

/// The tailer: takes in a root's logs as they grow and answers commands' requests, on its own
/// threads, from construction until `stop`.
class Service {
public:
  /// Refuses a root that another daemon serves. Waits for a command that is ingesting.
  Service(const io::Root& root, ServiceOptions options);
  ~Service();

  /// See `ingest::catch_up`. Any thread may call it.
  CatchUpReport catch_up(const Scope& scope);
  /// When the loop that finds and schedules work last went round, for a watchdog.
  std::chrono::steady_clock::time_point last_heartbeat() const;
  /// Finishes the running turns and checkpoints them. Gives the locations that could not be.
  std::vector<Obstacle> stop();

private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace tailrace::ingest
