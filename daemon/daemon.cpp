#include "tailrace/daemon/daemon.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

namespace tailrace::daemon {
namespace {

void report(ingest::Severity severity, const std::string& message) {
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::warn,
                              spdlog::level::err};
  spdlog::log(levels.at(static_cast<std::size_t>(severity)), std::string_view(message));
}

} // namespace

int serve(const io::Root& root, ingest::ServiceOptions options) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tailrace"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);

  options.report = report;
  ingest::Service service(root, std::move(options));
  report(ingest::Severity::info, "serving " + root.path().string());
  int signal = 0;
  sigwait(&signals, &signal);
  const std::vector<ingest::Obstacle> unsynced = service.stop();
  for (const ingest::Obstacle& obstacle : unsynced) {
    report(ingest::Severity::error, "no last checkpoint: " + obstacle.text());
  }
  report(ingest::Severity::info, "stopped");
  return unsynced.empty() ? 0 : 1;
}

} // namespace tailrace::daemon
