#pragma once

// <root>/tailrace.toml. Everything in it is optional. docs/configuration.md describes each key, and
// config/tailrace.toml shows its default.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/daemon/expectation.hpp"
#include "tailrace/daemon/maintenance.hpp"
#include "tailrace/daemon/runtime/listen.hpp"
#include "tailrace/ingest/requests.hpp"

namespace tailrace::daemon {

struct IngestConfig {
  /// 0 means one for each core, up to 16.
  std::uint64_t threads = 0;
  std::chrono::milliseconds checkpoint_interval = std::chrono::seconds(5);
  std::chrono::milliseconds rescan_interval = std::chrono::seconds(1);
  bool uses_inotify = true;

  bool operator==(const IngestConfig&) const = default;
};

struct HttpConfig {
  Listen listen{.address{"127.0.0.1", 7460}};
  /// The names that it answers to without TLS, besides `localhost` and IP addresses.
  std::vector<std::string> host_names;
  /// Lets a probe that cannot send a token learn the one bit of /healthz.
  bool is_health_public = false;
  /// For a whole request to arrive, and for its answer to leave.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
};

struct FlightConfig {
  Listen listen{.address{"127.0.0.1", 7461}};
  /// For all remote queries together.
  std::uint64_t memory_bytes = std::uint64_t{2} << 30U;
  /// What they may write into the root when that is not enough.
  std::uint64_t spill_bytes = std::uint64_t{8} << 30U;
  /// 0 leaves ingestion half of the cores.
  std::uint64_t threads = 0;
  std::chrono::milliseconds query_timeout = std::chrono::minutes(5);
  /// Running at once; more wait their turn.
  std::uint64_t max_queries = 8;
  std::uint64_t max_subscriptions = 256;
};

/// The receiver of `tailrace-ship`. It is off until `listen` is set.
struct ShipConfig {
  Listen listen{.is_enabled = false, .address{"127.0.0.1", 7462}};
  /// Each has a thread and four descriptors.
  std::uint64_t max_senders = 1024;
};

struct Config {
  ingest::Severity log_level = ingest::Severity::info;
  IngestConfig ingest;
  HttpConfig http;
  FlightConfig flight;
  ShipConfig ship;
  MaintenanceSettings history;
  std::vector<Expectation> expectations;
};

io::Path config_path(const io::Root& root);

/// The defaults when there is no file. Throws an Error with the line of each mistake.
Config read_config(const io::Root& root);

/// Gives `next` the running values of what takes a restart, and names the sections that differed.
std::vector<std::string> keep_fixed_settings(const Config& running, Config& next);

} // namespace tailrace::daemon
