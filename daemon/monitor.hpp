#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "tailrace/daemon/runtime/metrics.hpp"
#include "tailrace/daemon/survey.hpp"

namespace tailrace::daemon {

class RunningParts;

/// One moment of the page's charts.
struct TrendPoint {
  std::int64_t nanos = 0;
  /// Since the point before; only the tables that had rows.
  std::map<binlog::TableName, double> rows_per_second;
  double seconds_behind = 0;
};

/// Surveys the root every two seconds, or less often when that would take more than 2% of a core,
/// and logs each feed that falls silent or comes back. Any thread may call it.
class Monitor {
public:
  static constexpr std::chrono::minutes trend_length{10};

  Monitor(const io::Root& root, Config config, const RunningParts& parts);

  void reload(const Config& config);
  /// At most half a second old, unless surveys are slow: they take no more than a quarter of the
  /// time, however many ask.
  std::shared_ptr<const Survey> latest();
  std::vector<TrendPoint> trend() const;
  /// One line on the last survey. It never waits for the disk.
  std::string headline() const;
  /// The root's, the process's and every part's.
  Metrics metrics();

private:
  using Clock = std::chrono::steady_clock;

  void watch(const std::stop_token& stop);
  void log_feeds(const RootStatus& status);
  /// Call it with `mutex_` held.
  void extend_trend();

  const RunningParts& parts_;
  std::int64_t started_nanos_;

  /// Held for the whole of a survey, and taken before `mutex_`.
  std::mutex surveying_;
  Surveyor surveyor_;
  std::shared_ptr<const Config> surveyed_config_;
  Clock::time_point surveyed_at_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Config> config_;
  std::shared_ptr<const Survey> survey_;
  Clock::duration survey_cost_{};
  std::deque<TrendPoint> trend_;
  /// The survey that the trend has reached.
  std::shared_ptr<const Survey> charted_;

  /// The watching thread's own.
  std::set<std::pair<binlog::TableName, std::string>> silent_feeds_;
  std::jthread thread_;
};

} // namespace tailrace::daemon
