#include "tailrace/daemon/schedule_part.hpp"

#include <thread>

#include "tailrace/daemon/runtime/log.hpp"

namespace tailrace::daemon {
namespace {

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
};

} // namespace

std::unique_ptr<Part> start_schedule(const PartContext& context, const Config& config) {
  return std::make_unique<SchedulePart>(context.root, config.history);
}

} // namespace tailrace::daemon
