#pragma once

// How a command reaches a daemon.

#include <optional>
#include <string>

#include "tailrace/daemon/flight/transport.hpp"
#include "tailrace/daemon/runtime/tokens.hpp"

namespace tailrace::flight {

struct ServerChoice {
  /// `grpc://HOST:PORT` or `grpc+tls://HOST:PORT`. Without one, or as `local`, the root's daemon.
  std::optional<std::string> url;
  /// Otherwise `$TAILRACE_TOKEN`; or the root's own, which goes to no daemon but the root's.
  std::optional<std::string> token_file;
  /// Trusted in place of the system's authorities.
  std::optional<std::string> ca_file;
};

/// Refuses to send a token beyond this host without TLS. Of the root's tokens it takes the `wanted`
/// one, or else the one that this user can read. A daemon of the root's that is not running is
/// `unavailable`.
std::unique_ptr<Client> connect(const io::Root& root, const ServerChoice& choice,
                                daemon::Access wanted);

/// The text of a certificate or key.
std::string read_pem(const io::Path& path);

} // namespace tailrace::flight
