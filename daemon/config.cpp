#include "tailrace/daemon/config.hpp"

#include "tailrace/daemon/runtime/config_section.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::daemon {
namespace {

constexpr std::uint64_t max_config_bytes = 4 << 20;
constexpr std::uint64_t max_threads = 1024;

using Tls = std::optional<TlsFiles>;

/// Leaves the default when the file gives no value.
template <class Field, class Value> void set(Field& field, const std::optional<Value>& value) {
  if (value) {
    field = *value;
  }
}

Tls read_tls(ConfigSection section) {
  const auto certificate = section.path("certificate");
  const auto key = section.path("key");
  if (section.has("certificate") != section.has("key")) {
    section.refuse(section.has("key") ? "certificate" : "key", "is missing; TLS needs both files");
  }
  return certificate && key ? Tls({*certificate, *key}) : std::nullopt;
}

void read_listen(ConfigSection section, const Tls& tls, Listen& listen) {
  if (const auto address = section.text("listen")) {
    try {
      listen = {.address = net::Address::parse(*address), .is_port_chosen = true};
    } catch (const Error& error) {
      section.refuse("listen", error.what());
    }
  }
  set(listen.is_enabled, section.flag("enabled"));
  const bool wants_tls = section.flag("tls").value_or(tls.has_value());
  listen.tls = wants_tls ? tls : std::nullopt;
  if (listen.is_enabled && wants_tls && !tls) {
    section.refuse("tls", "needs `certificate` and `key` in [tls]");
  } else if (listen.is_enabled && !wants_tls && !listen.address.is_loopback()) {
    section.refuse("listen",
                   listen.address.host + " is not loopback, so it needs TLS; " +
                       (tls ? "remove `tls = false`" : "set `certificate` and `key` in [tls]"));
  }
}

void read_ingest(ConfigSection section, IngestConfig& ingest) {
  set(ingest.threads, section.count("threads", 0, max_threads));
  set(ingest.checkpoint_interval, section.duration("checkpoint_interval", "1ms", "1d"));
  set(ingest.rescan_interval, section.duration("rescan_interval", "10ms", "30s"));
  set(ingest.uses_inotify, section.flag("inotify"));
}

void read_http(ConfigSection section, const Tls& tls, HttpConfig& http) {
  read_listen(section, tls, http.listen);
  set(http.host_names, section.texts("host_names"));
  set(http.is_health_public, section.flag("public_health"));
  set(http.timeout, section.duration("timeout", "100ms", "10min"));
}

void read_flight(ConfigSection section, const Tls& tls, FlightConfig& flight) {
  read_listen(section, tls, flight.listen);
  set(flight.memory_bytes, section.size_bytes("memory", "64MiB"));
  set(flight.spill_bytes, section.size_bytes("spill", "0B"));
  set(flight.threads, section.count("threads", 0, max_threads));
  set(flight.query_timeout, section.duration("query_timeout", "1ms"));
  set(flight.max_queries, section.count("max_queries", 1, 10'000));
  set(flight.max_subscriptions, section.count("max_subscriptions", 0, 10'000));
}

void read_ship(ConfigSection section, const Tls& tls, ShipConfig& ship) {
  read_listen(section, tls, ship.listen);
  set(ship.max_senders, section.count("max_senders", 1, 100'000));
}

void read_schedule(ConfigSection section, TableSchedule& schedule) {
  set(schedule.is_enabled, section.flag("enabled"));
  if (const auto at = section.text("at")) {
    schedule.at = parse_time_of_day(*at);
    if (!schedule.at) {
      section.refuse("at", "write a time of day, such as \"02:30\"");
    }
  }
  if (const auto every = section.duration("every", "1s")) {
    schedule.every = std::chrono::ceil<std::chrono::seconds>(*every);
  }
  set(schedule.purges, section.flag("purge"));
  set(schedule.compresses_logs, section.flag("compress_logs"));
  if (const auto retention = section.duration("log_retention", "0s")) {
    schedule.log_retention = std::chrono::ceil<std::chrono::seconds>(*retention);
  }
  if (section.flag("keep_logs").value_or(false)) {
    schedule.log_retention.reset();
  }
}

void read_history(ConfigSection section, MaintenanceSettings& history) {
  read_schedule(section, history.defaults);
  set(history.memory_bytes,
      section.size_bytes("memory", std::to_string(merge::min_memory_bytes >> 20U) + "MiB"));
  set(history.threads, section.count("threads", 0, max_threads));

  ConfigSection tables = section.section("tables");
  const auto add = [&](ConfigSection parent, const std::string& key, const std::string& name) {
    for (const auto& [earlier, schedule] : history.tables) {
      if (schema::same_name(earlier, name)) {
        parent.refuse(key, "this table has a section already");
      }
    }
    read_schedule(parent.section(key), history.tables[name] = history.defaults);
  };
  for (const std::string& key : tables.keys()) {
    if (key.contains('.')) {
      add(tables, key, key);
      continue;
    }
    // Without quotes, TOML reads Namespace.Table as one section inside another.
    ConfigSection name_space = tables.section(key);
    for (const std::string& name : name_space.keys()) {
      add(name_space, name, key + "." + name);
    }
  }
}

} // namespace

io::Path config_path(const io::Root& root) { return root.path() / "tailrace.toml"; }

Config read_config(const io::Root& root) {
  const io::Path path = config_path(root);
  const auto text = io::read_file(root.fs(), path, max_config_bytes);
  if (std::error_code ignored; !text && std::filesystem::is_symlink(path, ignored)) {
    throw Error("this is a link to a file that does not exist", path);
  }
  Config config;
  read_toml(text.value_or(""), path, [&](ConfigSection top) {
    if (const auto level = top.choice("log_level", {"info", "notice", "warning", "error"})) {
      config.log_level = static_cast<ingest::Severity>(*level);
    }
    const Tls tls = read_tls(top.section("tls"));
    read_ingest(top.section("ingest"), config.ingest);
    read_http(top.section("http"), tls, config.http);
    read_flight(top.section("flight"), tls, config.flight);
    read_ship(top.section("ship"), tls, config.ship);
    read_history(top.section("history"), config.history);
    for (const ConfigSection& section : top.sections("expect")) {
      config.expectations.push_back(read_expectation(section));
    }
  });
  return config;
}

std::vector<std::string> keep_fixed_settings(const Config& running, Config& next) {
  std::vector<std::string> changed;
  const auto keep = [&]<class Value>(const char* name, const Value& old, Value& wanted) {
    if (std::exchange(wanted, old) != old) {
      changed.emplace_back(name);
    }
  };
  keep("[ingest]", running.ingest, next.ingest);
  keep("where and how [http] listens", running.http.listen, next.http.listen);
  keep("where and how [flight] listens", running.flight.listen, next.flight.listen);
  keep("where and how [ship] listens", running.ship.listen, next.ship.listen);
  return changed;
}

} // namespace tailrace::daemon
