#pragma once

// Where a server listens. Only loopback may do without TLS.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "tailrace/daemon/net/stream.hpp"
#include "tailrace/io/file_system.hpp"

namespace tailrace::daemon {

/// PEM files, with absolute paths.
struct TlsFiles {
  io::Path certificate;
  io::Path key;

  bool operator==(const TlsFiles&) const = default;
};

/// As the configuration gives it, `tls` is set unless the address is loopback.
struct Listen {
  bool is_enabled = true;
  net::Address address;
  /// False for a default port, which gives way to any free one.
  bool is_port_chosen = false;
  std::optional<TlsFiles> tls;

  bool operator==(const Listen&) const = default;
};

struct Endpoint {
  /// Such as `grpc://127.0.0.1:7461` or `https://127.0.0.1:7460`.
  std::string url;
  /// The server's certificate, which a local client may trust. Empty without TLS.
  std::string certificate;

  bool operator==(const Endpoint&) const = default;
};

/// How a client on this host reaches a server: by loopback when it listens on 0.0.0.0 or ::.
Endpoint local_endpoint(std::string_view scheme, const Listen& listen, std::uint16_t port);

/// Listens on the address and gives the port, which the system picks for port 0. Gives nothing
/// when the port is taken, and throws on any other failure. It must not set SO_REUSEPORT.
using TryListen = std::function<std::optional<std::uint16_t>(const net::Address&)>;

/// Returns the port taken. `section` is the server's in tailrace.toml, for messages.
std::uint16_t start_listening(std::string_view section, const Listen& listen,
                              const TryListen& attempt);

/// The same for a net::Server, whose address and TLS it fills in.
std::unique_ptr<net::Server> start_server(std::string_view section, const Listen& listen,
                                          net::ServerOptions options,
                                          const net::Server::Handler& handler);

} // namespace tailrace::daemon
