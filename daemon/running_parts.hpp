#pragma once

#include <shared_mutex>

#include "tailrace/daemon/part.hpp"

namespace tailrace::daemon {

/// The parts that have started and not stopped. The main thread starts, reloads and stops them;
/// any thread may call the rest.
class RunningParts {
public:
  /// After a throw, those that did start are running.
  void start(const PartContext& context, const Config& config);
  /// Gives what each part that failed threw.
  std::vector<std::string> reload(const Config& config);
  /// The last to start stops first.
  void stop();

  void on_rows(const binlog::Location& location) const;
  void collect(Metrics& metrics) const;
  /// Their endpoints and problems.
  Announcement announcement() const;

private:
  struct Running {
    std::string name;
    std::unique_ptr<Part> part;
  };

  mutable std::shared_mutex mutex_;
  std::vector<Running> parts_;
};

} // namespace tailrace::daemon
