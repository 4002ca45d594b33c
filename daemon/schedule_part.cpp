#include "tailrace/daemon/schedule_part.hpp"

#include <thread>

#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/io/parallel.hpp"

namespace tailrace::daemon {
namespace {

/// What a killed import left would otherwise wait for the next import.
void sweep_staging(const std::stop_token& stop, const io::Root& root) {
  while (!stop.stop_requested()) {
    try {
      ingest::remove_abandoned_staging(root);
    } catch (const std::exception& error) {
      log_warning(error.what());
    }
    io::sleep_unless_stopped(std::chrono::minutes(10), stop);
  }
}

class SchedulePart final : public Part {
public:
  SchedulePart(const io::Root& root, MaintenanceSettings settings)
      : root_(root), settings_(std::move(settings)) {
    restart();
  }

  /// A job that is running is given up, and done again under the new settings.
  void reload(const Config& config) override {
    if (config.history != settings_) {
      settings_ = config.history;
      restart();
    }
  }

private:
  void restart() {
    thread_ = {};
    thread_ = std::jthread([root = root_, settings = settings_](const std::stop_token& stop) {
      Maintenance(root, settings, log).run(stop);
    });
  }

  io::Root root_;
  MaintenanceSettings settings_;
  std::jthread thread_;
  std::jthread sweeper_{sweep_staging, root_};
};

} // namespace

std::unique_ptr<Part> start_schedule(const PartContext& context, const Config& config) {
  return std::make_unique<SchedulePart>(context.root, config.history);
}

} // namespace tailrace::daemon
