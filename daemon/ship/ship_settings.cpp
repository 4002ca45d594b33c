#include "tailrace/daemon/ship/ship_settings.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <numeric>

#include "tailrace/daemon/runtime/config_section.hpp"
#include "tailrace/daemon/runtime/tokens.hpp"
#include "tailrace/io/checksum.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/root.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ship {
namespace {

using daemon::ConfigSection;

constexpr std::uint64_t max_file_bytes = 1 << 20;
constexpr std::uint64_t max_compression_level = 19;

/// Machines that were given one name still differ in their ids, which are not for showing.
std::string this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  const auto id = ::access("/etc/machine-id", R_OK) == 0
                      ? io::read_file(io::real_file_system(), "/etc/machine-id", max_file_bytes)
                      : std::nullopt;
  return id ? fmt::format("{}#{:04x}", name.data(), io::checksum(*id) & 0xFFFFU) : name.data();
}

/// Records a failure of the step as a mistake in the key.
void check(ConfigSection& section, std::string_view key, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    section.refuse(key, error.what());
  }
}

ServerSettings read_server(ConfigSection section, const std::vector<ServerSettings>& earlier) {
  ServerSettings server;
  if (const auto address = section.text("address")) {
    check(section, "address", [&] { server.address = net::Address::parse(*address); });
  } else if (!section.has("address")) {
    section.refuse("address", "a server needs an `address`, such as \"db1.example.com:7462\"");
  }
  server.name = section.text("name").value_or(server.address.text());
  if (std::ranges::contains(earlier, server.address, &ServerSettings::address)) {
    section.refuse("address", "another server has this address");
  } else if (std::ranges::contains(earlier, server.name, &ServerSettings::name)) {
    section.refuse("name", "another server has this name");
  }

  const bool is_near = server.address.is_loopback();
  server.authorities = section.path("ca_file").value_or("");
  const bool needs_tls = !is_near || !server.authorities.empty();
  server.uses_tls = section.flag("tls").value_or(needs_tls);
  if (needs_tls && !server.uses_tls) {
    section.refuse("tls", "only a loopback address without `ca_file` may do without TLS");
  }
  check(section, "ca_file", [&] { server.load_tls(); });
  server.token_file = section.path("token_file").value_or("");
  check(section, "token_file", [&] { server.load_token(); });
  server.compression_level = static_cast<int>(
      section.count("compression", 0, max_compression_level).value_or(is_near ? 0 : 1));
  server.timeout = section.duration("timeout", "100ms", "1h").value_or(server.timeout);
  return server;
}

std::vector<std::size_t> read_copies(ConfigSection section,
                                     const std::vector<ServerSettings>& servers) {
  const std::vector<std::string> names = section.texts("to").value_or(std::vector<std::string>());
  if (names.empty()) {
    section.refuse("to", "`to` must name one or more servers");
  }
  std::vector<std::size_t> copies;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(servers, name, &ServerSettings::name);
    if (found == servers.end()) {
      section.refuse("to", fmt::format("no [[server]] is named '{}'", name));
    } else {
      copies.push_back(static_cast<std::size_t>(found - servers.begin()));
    }
  }
  return copies;
}

Route read_route(ConfigSection section, const std::vector<ServerSettings>& servers) {
  Route route;
  route.tables = section.texts("tables").value_or(route.tables);
  for (const ConfigSection& shard : section.sections("shard")) {
    route.shards.push_back(read_copies(shard, servers));
  }
  if (route.shards.empty()) {
    route.shards.push_back(read_copies(section, servers));
  } else if (section.texts("to")) {
    section.refuse("to", "a route has either `to` or shards, each with its own `to`");
  }
  return route;
}

void read_folder(ConfigSection& top, ShipSettings& settings) {
  io::FileSystem& fs = io::real_file_system();
  const auto logs = top.path("logs");
  if (!top.has("logs")) {
    top.refuse("logs", "`logs` must name the folder that the producers write to");
  }
  if (!logs) {
    return;
  }
  settings.logs = (*logs / "").lexically_normal().parent_path();
  check(top, "logs", [&] {
    if (const auto info = fs.stat(settings.logs); !info || !info->is_directory) {
      throw Error("there is no such folder", settings.logs);
    }
    const io::Path real = std::filesystem::weakly_canonical(settings.logs);
    const io::Root root(fs, real.parent_path());
    if (settings.delete_after && root.logs() == real && fs.stat(root.intraday())) {
      top.refuse("delete_after", "this host takes these logs in itself, and may still need them; "
                                 "let its own daemon's log retention delete them");
    }
  });
}

void read_settings(ConfigSection top, ShipSettings& settings) {
  settings.interval = top.duration("interval", "1ms", "1h").value_or(settings.interval);
  settings.delete_after = top.duration("delete_after", "0s");
  settings.metrics_file = top.path("metrics_file");
  read_folder(top, settings);
  settings.host = top.text("host").value_or(this_host()) + ":" + settings.logs.string();
  for (const ConfigSection& section : top.sections("server")) {
    settings.servers.push_back(read_server(section, settings.servers));
  }
  if (settings.servers.empty()) {
    top.refuse("server", "there must be at least one [[server]]");
  }
  for (const ConfigSection& section : top.sections("route")) {
    settings.routes.push_back(read_route(section, settings.servers));
  }
  if (settings.routes.empty()) {
    std::vector<std::size_t> all(settings.servers.size());
    std::ranges::iota(all, 0);
    settings.routes.push_back({.shards{all}});
  }
}

} // namespace

std::string ServerSettings::load_token() const {
  if (!token_file.empty()) {
    return daemon::read_token_file(token_file);
  }
  if (auto token = daemon::token_from_environment()) {
    return std::move(*token);
  }
  throw Error("the server needs a token", {}, "set `token_file`, or TAILRACE_TOKEN");
}

std::optional<net::Tls> ServerSettings::load_tls() const {
  return uses_tls ? std::optional(net::Tls::client(authorities)) : std::nullopt;
}

std::vector<std::size_t> ShipSettings::servers_of(const binlog::Location& location) const {
  const std::string table = location.table.text();
  for (const Route& route : routes) {
    for (const std::string& pattern : route.tables) {
      if (::fnmatch(pattern.c_str(), table.c_str(), FNM_CASEFOLD) == 0) {
        return route.shards[io::checksum(location.source) % route.shards.size()];
      }
    }
  }
  return {};
}

ShipSettings read_ship_settings(const io::Path& path) {
  const auto text = io::read_file(io::real_file_system(), path, max_file_bytes);
  if (!text) {
    throw os_error(ENOENT, "read the configuration", path);
  }
  ShipSettings settings;
  daemon::read_toml(*text, std::filesystem::absolute(path),
                    [&](ConfigSection top) { read_settings(top, settings); });
  return settings;
}

} // namespace tailrace::ship
