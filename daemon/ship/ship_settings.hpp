#pragma once

// The configuration of `tailrace-ship`. docs/shipping.md describes each key.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/daemon/net/stream.hpp"
#include "tailrace/io/file_system.hpp"

namespace tailrace::ship {

struct ServerSettings {
  std::string name;
  net::Address address;
  /// Empty for `$TAILRACE_TOKEN`.
  io::Path token_file;
  /// Always, unless the address is loopback.
  bool uses_tls = true;
  /// Empty for those that the system trusts.
  io::Path authorities;
  /// zstd's; 0 sends the bytes as they are.
  int compression_level = 1;
  /// A server that is silent for this long is given up, and connected to again.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  std::string load_token() const;
  std::optional<net::Tls> load_tls() const;
};

struct Route {
  /// Patterns for `Namespace.Table`, with `*` and `?`, in any case.
  std::vector<std::string> tables{"*"};
  /// A source goes to one shard, and there to every server. They are positions in `servers`.
  std::vector<std::vector<std::size_t>> shards;
};

struct ShipSettings {
  io::Path logs;
  /// How this sender names itself to servers.
  std::string host;
  /// The least time between two syncs of a growing log. Longer spares both disks; shorter shows
  /// rows sooner.
  std::chrono::milliseconds interval{10};
  /// How long after its last write a log may be deleted. Without it none is.
  std::optional<std::chrono::milliseconds> delete_after;
  std::optional<io::Path> metrics_file;
  std::vector<ServerSettings> servers;
  std::vector<Route> routes;

  /// By the first route that matches; none without one.
  std::vector<std::size_t> servers_of(const binlog::Location& location) const;
};

/// Throws an Error with the line of each mistake. It connects to nothing.
ShipSettings read_ship_settings(const io::Path& path);

} // namespace tailrace::ship
