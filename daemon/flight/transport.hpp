#pragma once

// Arrow Flight and gRPC take long to load, so all that needs them is in a module, built from wire/,
// which only servers and their clients load. It calls the program through interfaces alone.

#include <cstdint>
#include <memory>
#include <string>

#include "tailrace/daemon/flight/service.hpp"

namespace tailrace::flight {

struct ServerSettings {
  std::string host;
  std::uint16_t port = 0;
  /// PEM text; both empty without TLS.
  std::string certificate;
  std::string key;
};

/// Its destructor cancels the calls that have not ended within a moment, and waits for them.
class Server {
public:
  virtual ~Server() = default;
  virtual std::uint16_t port() const = 0;
};

struct ClientSettings {
  std::string host;
  std::uint16_t port = 0;
  bool uses_tls = false;
  /// PEM text. Empty trusts the system's authorities.
  std::string authorities;
  /// The root's own daemon holds that port on this host, so no proxy is used. Nor is its
  /// certificate checked without `authorities`, as it may name only the host's public name.
  bool is_own = false;
  std::string token;
};

struct Updates {
  std::shared_ptr<arrow::Schema> schema;
  /// Waits for the next, and throws when the subscription has ended.
  std::function<Update()> next;
};

/// One connection, which what it returns must not outlive. The server's failures are thrown as it
/// threw them, and a lost connection as `unavailable`.
class Client {
public:
  virtual ~Client() = default;
  virtual ArrowRows query(const std::string& sql) = 0;
  virtual Updates subscribe(const std::string& request) = 0;
  /// Ends the query or subscription that is being read. Any thread may call it.
  virtual void cancel() = 0;
};

struct Transport {
  /// Null when it cannot listen there. The service must outlive the server.
  std::unique_ptr<Server> (*serve)(Service& service, const ServerSettings& settings);
  std::unique_ptr<Client> (*connect)(const ClientSettings& settings);
};

/// Loads the module, from the `lib` folder beside the program's own.
const Transport& transport();

} // namespace tailrace::flight
