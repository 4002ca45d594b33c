#include "tailrace/daemon/daemon.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tailrace/daemon/monitor.hpp"
#include "tailrace/daemon/running_parts.hpp"
#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/daemon/runtime/supervisor.hpp"

namespace tailrace::daemon {
namespace {

using namespace std::chrono_literals;
using Request = Supervisor::Request;

/// False when asked to stop meanwhile, which ingestion's own wait would not notice.
bool wait_for_commands(const io::Root& root, Supervisor& supervisor) {
  const auto is_busy = [&] {
    return io::Lock::is_held(root, ingest::ingest_lock) &&
           !io::Lock::is_held(root, ingest::daemon_lock);
  };
  if (is_busy()) {
    log_info("waiting for a command that is ingesting");
  }
  while (is_busy()) {
    if (supervisor.wait(10ms) == Request::stop) {
      return false;
    }
  }
  return true;
}

class Daemon {
public:
  Daemon(const io::Root& root, Config config, const ServeOptions& options)
      : root_(root), config_(std::move(config)), ingestion_(root, ingestion_options(options)),
        tokens_(root), monitor_(root, config_, parts_), announcer_(std::in_place, root) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { parts_.stop(); }

  void run(Supervisor& supervisor) {
    parts_.start(context_, config_);
    announce();
    for (const auto& [part, endpoint] : parts_.announcement().endpoints) {
      log_info(fmt::format("{}: listening at {}", part, endpoint.url));
    }
    log_info("serving " + root_.path().string());
    supervisor.ready();

    std::chrono::steady_clock::time_point heartbeat;
    std::string described;
    for (Request request{}; (request = supervisor.wait(1s)) != Request::stop;) {
      if (request == Request::reload) {
        supervisor.reloading();
        reload();
        supervisor.ready();
      }
      announce();
      if (const auto latest = ingestion_.last_heartbeat(); latest != heartbeat) {
        heartbeat = latest;
        supervisor.alive();
      }
      if (std::string state = monitor_.headline(); state != described) {
        described = std::move(state);
        supervisor.describe(described);
      }
    }
  }

  /// Whether all that was visible is durable.
  bool stop() {
    announcer_.reset();
    parts_.stop();
    const std::vector<ingest::Obstacle> unsynced = ingestion_.stop();
    for (const ingest::Obstacle& obstacle : unsynced) {
      log_error("no last checkpoint: " + obstacle.text());
    }
    return unsynced.empty();
  }

private:
  ingest::ServiceOptions ingestion_options(const ServeOptions& options) {
    const IngestConfig& settings = config_.ingest;
    const auto on_rows = [this](const binlog::Location& location, std::uint64_t) {
      parts_.on_rows(location);
    };
    return {.scheduler{settings.threads, settings.checkpoint_interval, on_rows},
            .rescan_interval = settings.rescan_interval,
            .uses_inotify = settings.uses_inotify && options.may_use_inotify,
            .report = log};
  }

  void announce() {
    Announcement announcement = parts_.announcement();
    announcement.problems.append_range(reload_failures_);
    announcement.warnings = deferred_changes_;
    announcer_->update(announcement);
  }

  // Each step stands alone, so that a mistake in the settings cannot keep a token from being
  // withdrawn.
  void reload() {
    reload_failures_.clear();
    try {
      tokens_.reload();
    } catch (const Error& error) {
      reload_failures_.push_back(fmt::format("the old tokens stay in force: {}", error.what()));
    }
    try {
      Config next = read_config(root_);
      deferred_changes_.clear();
      for (const std::string& what : keep_fixed_settings(config_, next)) {
        deferred_changes_.push_back(fmt::format("the change to {} takes a restart", what));
      }
      config_ = std::move(next);
    } catch (const Error& error) {
      reload_failures_.push_back(fmt::format("the old settings stay in force: {}", error.what()));
    }
    set_log_level(config_.log_level);
    reload_failures_.append_range(parts_.reload(config_));
    announce();
    monitor_.reload(config_);
    std::ranges::for_each(deferred_changes_, log_warning);
    for (const std::string& failure : reload_failures_) {
      log_error("reload failed, and " + failure);
    }
    if (reload_failures_.empty()) {
      log_info("reloaded the settings and tokens");
    }
  }

  io::Root root_;
  Config config_;
  RunningParts parts_;
  ingest::Service ingestion_;
  Tokens tokens_;
  Monitor monitor_;
  PartContext context_{root_, ingestion_, tokens_, monitor_};
  std::optional<Announcer> announcer_;
  std::vector<std::string> reload_failures_;
  std::vector<std::string> deferred_changes_;
};

} // namespace

int serve(const io::Root& root, const ServeOptions& options) {
  Supervisor supervisor;
  try {
    if (!wait_for_commands(root, supervisor)) {
      return 0;
    }
    Config config = read_config(root);
    set_log_level(config.log_level);
    Daemon daemon(root, std::move(config), options);
    daemon.run(supervisor);
    supervisor.stopping();
    const bool is_durable = daemon.stop();
    log_info("stopped");
    return is_durable ? 0 : 1;
  } catch (const std::exception& error) {
    log_error(error.what());
    supervisor.describe(error.what());
    return 1;
  }
}

} // namespace tailrace::daemon
