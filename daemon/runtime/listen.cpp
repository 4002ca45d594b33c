#include "tailrace/daemon/runtime/listen.hpp"

#include <fmt/format.h>

#include "tailrace/daemon/runtime/log.hpp"

namespace tailrace::daemon {

Endpoint local_endpoint(std::string_view scheme, const Listen& listen, std::uint16_t port) {
  net::Address address{listen.address.host, port};
  if (address.host == "0.0.0.0" || address.host == "::") {
    address.host = address.host == "::" ? "::1" : "127.0.0.1";
  }
  return {fmt::format("{}://{}", scheme, address.text()),
          listen.tls ? listen.tls->certificate.string() : ""};
}

std::uint16_t start_listening(std::string_view section, const Listen& listen,
                              const TryListen& attempt) {
  TAILRACE_ASSERT(listen.tls || listen.address.is_loopback());
  const net::Address& wanted = listen.address;
  std::optional<std::uint16_t> port = attempt(wanted);
  if (!port && !listen.is_port_chosen) {
    port = attempt({wanted.host, 0});
    if (port) {
      log_info(fmt::format("{}: the default port {} is taken, so it took port {}", section,
                           wanted.port, *port));
    }
  }
  if (!port) {
    throw Error(fmt::format("cannot listen on {}: the port is taken", wanted.text()), "",
                fmt::format("free it, or change `listen` in [{}] of tailrace.toml", section));
  }
  return *port;
}

std::unique_ptr<net::Server> start_server(std::string_view section, const Listen& listen,
                                          net::ServerOptions options,
                                          const net::Server::Handler& handler) {
  if (listen.tls) {
    options.tls = net::Tls::server(listen.tls->certificate, listen.tls->key);
  }
  std::unique_ptr<net::Server> server;
  start_listening(section, listen,
                  [&](const net::Address& address) -> std::optional<std::uint16_t> {
                    options.address = address;
                    try {
                      server = std::make_unique<net::Server>(options, handler);
                    } catch (const Error& error) {
                      if (error.code() == std::errc::address_in_use) {
                        return std::nullopt;
                      }
                      throw;
                    }
                    return server->address().port;
                  });
  return server;
}

} // namespace tailrace::daemon
