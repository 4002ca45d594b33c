#pragma once

#include <optional>

#include "tailrace/ingest/ingester.hpp"
#include "tailrace/tests/faults/harness/events.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::testing {

/// One run of the ingesting process, without threads. It ends as a killed one does.
class Daemon {
public:
  explicit Daemon(const SimulatedDisk& disk) : process_(disk) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { process_.kill(); }

  SimulatedProcess& process() { return process_; }
  ingest::Workspace& workspace() { return workspace_; }
  /// Its warnings and errors so far.
  const std::vector<std::string>& messages() const { return messages_; }

  /// Takes the ingest lock on first use, which may fail like any other call.
  ingest::Ingester& ingester() {
    if (!ingester_) {
      const io::Root root(process_, root_path);
      ingester_.emplace(root, io::Lock::try_take(root, ingest::ingest_lock).value(), *listeners_,
                        [this](ingest::Severity severity, const std::string& message) {
                          if (severity != ingest::Severity::info) {
                            messages_.push_back(message);
                          }
                        });
    }
    return *ingester_;
  }

  std::vector<ingest::Obstacle> catch_up() { return ingester().catch_up().obstacles; }
  /// Finds the logs first.
  ingest::LocationIngester& location(const binlog::Location& location) {
    ingester().scan();
    return ingester().location(location);
  }
  /// Publishes what the location's logs hold, without a checkpoint.
  void take_turn(const binlog::Location& where) {
    location(where).take_turn(workspace_, UINT64_MAX);
  }

private:
  SimulatedProcess process_;
  std::unique_ptr<listeners::ListenerSource> listeners_ = events_listeners();
  std::vector<std::string> messages_;
  ingest::Workspace workspace_;
  std::optional<ingest::Ingester> ingester_;
};

} // namespace tailrace::testing
