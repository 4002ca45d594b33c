#include "tailrace/daemon/ship/shipper.hpp"

#include <fmt/format.h>

#include <set>

#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/daemon/runtime/supervisor.hpp"
#include "tailrace/daemon/ship/deletion.hpp"
#include "tailrace/daemon/ship/link.hpp"
#include "tailrace/ingest/folder_watch.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ship {
namespace {

using Clock = std::chrono::steady_clock;
using Request = daemon::Supervisor::Request;

constexpr std::chrono::seconds rescan_interval(1);
constexpr std::chrono::milliseconds signal_interval(100);

/// Watches the folder and hands its locations to the links. Use it from one thread.
class Shipper {
public:
  Shipper(ShipSettings settings, ShipperOptions options)
      : settings_(std::move(settings)), options_(std::move(options)),
        logs_(io::real_file_system(), settings_.logs) {
    for (const ServerSettings& server : settings_.servers) {
      links_.push_back(std::make_unique<Link>(logs_, server, settings_.host));
    }
    rescan();
    for (const auto& link : links_) {
      link->start(options_.once);
    }
  }

  /// Waits a short while for changes. Returns whether there were any.
  bool watch() {
    const ingest::FolderWatch::Hints hints = watch_.wait(signal_interval);
    std::set<io::Path> written;
    for (const ingest::FolderWatch::Hint& hint : hints.changes) {
      if (hint.was_only_written && !written.insert(hint.path).second) {
        continue;
      }
      if (const auto known =
              hint.was_only_written ? logs_.catalog().location_of(hint.path) : std::nullopt) {
        wake(*known);
      } else if (!hint.was_only_written && !hint.path.filename().string().starts_with('.')) {
        next_rescan_ = Clock::now();
      }
    }
    if (hints.some_were_lost || Clock::now() >= next_rescan_) {
      rescan();
    }
    return !hints.changes.empty();
  }

  /// Deletes what may be deleted and writes the metrics. Returns whether all of that worked.
  bool tidy() {
    std::set<std::string> failures;
    const auto attempt = [&](const std::function<void()>& step) {
      try {
        step();
      } catch (const Error& error) {
        failures.insert(error.what());
      }
    };
    if (settings_.delete_after) {
      for (const binlog::Location& location : logs_.catalog().locations()) {
        attempt([&] { delete_logs_of(location); });
      }
    }
    if (settings_.metrics_file) {
      attempt([&] { write_metrics(); });
    }
    replace_problems(tidying_problems_, std::move(failures));
    return tidying_problems_.empty();
  }

  bool has_ended() const {
    return std::ranges::all_of(links_, [](const auto& link) { return link->has_ended(); });
  }

  bool has_shipped_all() const {
    return folder_problems_.empty() && std::ranges::all_of(links_, [](const auto& link) {
             return link->sender().is_idle() && link->sender().problems().empty();
           });
  }

  std::string summary() const {
    const auto connected =
        std::ranges::count_if(links_, [](const auto& link) { return link->is_connected(); });
    return fmt::format("{} of {} servers connected", connected, links_.size());
  }

  std::chrono::milliseconds interval() const { return settings_.interval; }

private:
  static void replace_problems(std::set<std::string>& known, std::set<std::string> now) {
    for (const std::string& problem : now) {
      if (!known.contains(problem)) {
        daemon::log_error(problem);
      }
    }
    known = std::move(now);
  }

  void wake(const binlog::Location& location) {
    for (const std::size_t server : settings_.servers_of(location)) {
      links_[server]->sender().wake(location);
    }
  }

  void rescan() {
    next_rescan_ = Clock::now() + rescan_interval;
    const ingest::LogCatalog::Changes changes = logs_.scan();
    for (const io::Path& folder : changes.folders) {
      if (watch_.watch(folder) == ingest::FolderWatch::Added::now) {
        next_rescan_ = Clock::now(); // what came between the scan and the watch gave no hint
      }
    }
    std::ranges::for_each(changes.warnings, daemon::log_warning);
    std::set<std::string> problems;
    if (changes.failure) {
      problems.insert(changes.failure->what());
    }
    for (const binlog::Location& location : changes.locations) {
      wake(location);
      if (settings_.servers_of(location).empty() && unrouted_.insert(location.table).second) {
        daemon::log_warning("no route matches " + location.table.text() +
                            ", so its logs stay here");
      }
      for (const ingest::UnreadableLog& log : logs_.catalog().logs_of(location)->unreadable) {
        if (!log.is_unfinished) {
          problems.insert(log.path.string() + " cannot be shipped: " + log.reason);
        }
      }
    }
    replace_problems(folder_problems_, std::move(problems));
  }

  void delete_logs_of(const binlog::Location& location) {
    std::vector<Sender*> servers;
    for (const std::size_t server : settings_.servers_of(location)) {
      servers.push_back(&links_[server]->sender());
    }
    const std::int64_t before_nanos =
        binlog::system_nanos() - std::chrono::nanoseconds(*settings_.delete_after).count();
    for (const ingest::FoundLog& log : deletable_logs(logs_, location, servers, before_nanos)) {
      if (!options_.dry_run) {
        logs_.remove(location, log.id);
        daemon::log_info("deleted " + log.path.string());
        wake(location);
      } else if (spared_.insert(log.id).second) {
        daemon::log_info("would delete " + log.path.string());
      }
    }
  }

  void write_metrics() const {
    daemon::Metrics metrics;
    for (const auto& link : links_) {
      link->collect(metrics);
    }
    metrics.gauge("ship_folder_problems", "Files that cannot be read or deleted.",
                  static_cast<double>(folder_problems_.size() + tidying_problems_.size()));
    metrics.gauge("ship_updated_seconds", "When this was written, since 1970.",
                  static_cast<double>(binlog::system_nanos()) / 1e9);
    io::replace_file(logs_.fs(), *settings_.metrics_file, metrics.text(), io::Durability::visible);
  }

  ShipSettings settings_;
  ShipperOptions options_;
  LocalLogs logs_;
  ingest::FolderWatch watch_;
  Clock::time_point next_rescan_;
  std::set<std::string> folder_problems_;
  std::set<std::string> tidying_problems_;
  std::set<binlog::TableName> unrouted_;
  std::set<binlog::LogId> spared_;
  std::vector<std::unique_ptr<Link>> links_;
};

int ship_once(Shipper& shipper, daemon::Supervisor& supervisor) {
  while (!shipper.has_ended()) {
    if (supervisor.wait(std::chrono::milliseconds(2)) == Request::stop) {
      throw Error("stopped before all was shipped");
    }
  }
  const bool has_sent_all = shipper.has_shipped_all();
  const bool has_tidied = shipper.tidy();
  if (!has_sent_all) {
    throw Error("not all was shipped", {}, "see the messages above");
  }
  return has_tidied ? 0 : 1;
}

} // namespace

int run_shipper(const ShipperOptions& options) {
  daemon::Supervisor supervisor;
  std::optional<Shipper> shipper(std::in_place, read_ship_settings(options.configuration), options);
  if (options.once) {
    return ship_once(*shipper, supervisor);
  }
  daemon::log_info("shipping");
  supervisor.ready();
  Clock::time_point next_tidying;
  while (true) {
    // The pause after a change gathers a busy producer's writes into one sync.
    const Request request =
        supervisor.wait(shipper->watch() ? shipper->interval() : std::chrono::milliseconds(0));
    if (request == Request::stop) {
      supervisor.stopping();
      return 0;
    }
    if (request == Request::reload) {
      supervisor.reloading();
      std::optional<ShipSettings> settings;
      try {
        settings = read_ship_settings(options.configuration);
      } catch (const Error& error) {
        daemon::log_error(std::string("cannot reload, so the old configuration stays: ") +
                          error.what());
      }
      if (settings) {
        shipper.emplace(std::move(*settings), options);
        daemon::log_info("reloaded the configuration");
      }
      supervisor.ready();
    }
    if (Clock::now() >= next_tidying) {
      shipper->tidy();
      supervisor.describe(shipper->summary());
      next_tidying = Clock::now() + rescan_interval;
    }
    supervisor.alive();
  }
}

std::string describe_routes(const io::Path& configuration) {
  const ShipSettings settings = read_ship_settings(configuration);
  std::string text;
  for (const ServerSettings& server : settings.servers) {
    text += fmt::format("server {}: {}, {}, compression {}\n", server.name, server.address.text(),
                        server.uses_tls ? "TLS" : "no TLS", server.compression_level);
  }
  ingest::LogCatalog catalog(io::real_file_system(), {settings.logs});
  std::set<std::string> lines;
  for (const binlog::Location& location : catalog.scan().locations) {
    std::string names;
    for (const std::size_t server : settings.servers_of(location)) {
      names += (names.empty() ? "" : ", ") + settings.servers[server].name;
    }
    lines.insert(fmt::format("{} source {}: {}\n", location.table.text(), location.source,
                             names.empty() ? "no route" : names));
  }
  return std::ranges::fold_left(lines, std::move(text), std::plus());
}

} // namespace tailrace::ship
