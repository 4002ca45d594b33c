#include "tailrace/daemon/running_parts.hpp"

#include <unistd.h>

#include <mutex>

namespace tailrace::daemon {

void RunningParts::start(const PartContext& context, const Config& config) {
  for (const PartKind& kind : part_kinds()) {
    if (std::unique_ptr<Part> part = kind.start(context, config)) {
      const std::unique_lock lock(mutex_);
      parts_.push_back({kind.name, std::move(part)});
    }
  }
}

std::vector<std::string> RunningParts::reload(const Config& config) {
  std::vector<std::string> failures;
  for (const Running& running : parts_) {
    try {
      running.part->reload(config);
    } catch (const std::exception& error) {
      failures.push_back("[" + running.name + "] keeps its old settings: " + error.what());
    }
  }
  return failures;
}

void RunningParts::stop() {
  while (!parts_.empty()) {
    // Destroyed after the lock is released, since its threads may be waiting for ingestion.
    std::unique_ptr<Part> last;
    const std::unique_lock lock(mutex_);
    last = std::move(parts_.back().part);
    parts_.pop_back();
  }
}

void RunningParts::on_rows(const binlog::Location& location) const {
  const std::shared_lock lock(mutex_);
  for (const Running& running : parts_) {
    running.part->on_rows(location);
  }
}

void RunningParts::collect(Metrics& metrics) const {
  const std::shared_lock lock(mutex_);
  for (const Running& running : parts_) {
    running.part->collect(metrics);
  }
}

Announcement RunningParts::announcement() const {
  Announcement announcement{.process_id = ::getpid()};
  const std::shared_lock lock(mutex_);
  for (const Running& running : parts_) {
    if (const auto endpoint = running.part->endpoint()) {
      announcement.endpoints[running.name] = *endpoint;
    }
    announcement.problems.append_range(running.part->problems());
  }
  return announcement;
}

} // namespace tailrace::daemon
