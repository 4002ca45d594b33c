#include "tailrace/daemon/monitor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/daemon/root_metrics.hpp"
#include "tailrace/daemon/running_parts.hpp"
#include "tailrace/daemon/runtime/log.hpp"

namespace tailrace::daemon {

using namespace std::chrono_literals;

constexpr double least_trend_step_seconds = 1.5;

Monitor::Monitor(const io::Root& root, Config config, const RunningParts& parts)
    : parts_(parts), started_nanos_(binlog::system_nanos()), surveyor_(root),
      config_(std::make_shared<Config>(std::move(config))),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void Monitor::reload(const Config& config) {
  const std::scoped_lock lock(mutex_);
  config_ = std::make_shared<Config>(config);
}

std::shared_ptr<const Survey> Monitor::latest() {
  const std::scoped_lock surveying(surveying_);
  std::unique_lock lock(mutex_);
  const Clock::time_point start = Clock::now();
  if (surveyed_config_ != config_ ||
      start - surveyed_at_ > std::max<Clock::duration>(500ms, 3 * survey_cost_)) {
    const std::shared_ptr<const Config> config = config_;
    lock.unlock();
    auto survey = std::make_shared<Survey>(surveyor_.survey(*config));
    lock.lock();
    survey_ = std::move(survey);
    surveyed_config_ = config;
    surveyed_at_ = Clock::now();
    survey_cost_ = surveyed_at_ - start;
    extend_trend();
  }
  return survey_;
}

std::vector<TrendPoint> Monitor::trend() const {
  const std::scoped_lock lock(mutex_);
  return {trend_.begin(), trend_.end()};
}

std::string Monitor::headline() const {
  const std::scoped_lock lock(mutex_);
  if (!survey_) {
    return "";
  }
  const std::vector<std::string> troubles = survey_->status.troubles();
  return troubles.empty() ? "Healthy" : "Not healthy: " + troubles.front();
}

Metrics Monitor::metrics() {
  Metrics metrics;
  add_root_metrics(*latest(), metrics);
  add_process_metrics(started_nanos_, metrics);
  parts_.collect(metrics);
  return metrics;
}

void Monitor::watch(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    try {
      log_feeds(latest()->status);
    } catch (const std::exception& error) {
      log_error(fmt::format("cannot survey the root: {}", error.what()));
    }
    std::unique_lock lock(mutex_);
    const auto pause = std::clamp<Clock::duration>(50 * survey_cost_, 2s, 2min);
    stopped.wait_for(lock, stop, pause, [] { return false; });
  }
}

void Monitor::log_feeds(const RootStatus& status) {
  const auto were_silent = std::exchange(silent_feeds_, {});
  for (const Feed& feed : status.feeds) {
    const bool was_silent = were_silent.contains({feed.table, feed.source});
    if (feed.state == Feed::State::silent) {
      silent_feeds_.emplace(feed.table, feed.source);
      if (!was_silent) {
        log_error(feed.breach());
      }
    } else if (was_silent && feed.state == Feed::State::ok) {
      log_info(feed.name() + " is no longer silent");
    }
  }
}

void Monitor::extend_trend() {
  const Survey& after = *survey_;
  if (!charted_ || after.status.read_nanos < charted_->status.read_nanos) {
    charted_ = survey_;
  }
  const Survey& before = *charted_;
  TrendPoint point{.nanos = after.status.read_nanos};
  const double seconds = static_cast<double>(point.nanos - before.status.read_nanos) / 1e9;
  if (seconds < least_trend_step_seconds) {
    return;
  }
  for (const auto& [name, table] : after.tables) {
    const auto known = before.tables.find(name);
    const std::uint64_t had = known != before.tables.end() ? known->second.totals.rows : 0;
    if (table.totals.rows > had) {
      point.rows_per_second[name] = static_cast<double>(table.totals.rows - had) / seconds;
    }
    point.seconds_behind = std::max(point.seconds_behind, table.totals.seconds_behind);
  }
  charted_ = survey_;
  trend_.push_back(std::move(point));
  std::erase_if(trend_, [&](const TrendPoint& old) {
    const std::chrono::nanoseconds age(after.status.read_nanos - old.nanos);
    return age > trend_length || age < 0s;
  });
}

} // namespace tailrace::daemon
