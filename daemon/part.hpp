#pragma once

// How the daemon runs its servers and background jobs. parts.cpp lists them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/daemon/announcement.hpp"
#include "tailrace/daemon/config.hpp"
#include "tailrace/daemon/runtime/metrics.hpp"
#include "tailrace/daemon/runtime/tokens.hpp"
#include "tailrace/ingest/service.hpp"

namespace tailrace::daemon {

class Monitor;

/// All of it outlives the part, and any thread may use it.
struct PartContext {
  const io::Root& root;
  ingest::Service& ingestion;
  const Tokens& tokens;
  Monitor& monitor;
};

/// It runs on its own threads from construction, which throws when it cannot start, until its
/// destructor, which must end its clients' work rather than wait for it. Ingestion starts before
/// every part and stops after.
class Part {
public:
  virtual ~Part() = default;

  virtual std::optional<Endpoint> endpoint() const { return std::nullopt; }
  /// After SIGHUP, on the main thread. Its `Listen` is as it was: a change takes a restart. A throw
  /// is reported and must leave the old settings in force.
  virtual void reload(const Config& /*config*/) {}
  /// On an ingesting thread, when a location has new visible rows. Be quick, and do not throw.
  virtual void on_rows(const binlog::Location& /*location*/) {}
  /// On any thread, for each scrape.
  virtual void collect(Metrics& /*metrics*/) const {}
  /// On any thread, about once a second. Each line shows in `status` and turns it red.
  virtual std::vector<std::string> problems() const { return {}; }
};

struct PartKind {
  /// Its section in tailrace.toml, and its key in daemon.json.
  std::string name;
  /// Gives null when the part is turned off. Copy what you need of the two arguments.
  std::unique_ptr<Part> (*start)(const PartContext&, const Config&);
};

/// In the order in which they start.
std::vector<PartKind> part_kinds();

} // namespace tailrace::daemon
