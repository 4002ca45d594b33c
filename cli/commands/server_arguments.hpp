#pragma once

#include "tailrace/cli/command.hpp"
#include "tailrace/daemon/flight/connection.hpp"

namespace tailrace::cli {

inline void declare_server_arguments(Command command, flight::ServerChoice& choice) {
  command
      .argument("--server", &choice.url,
                "A daemon's address, as grpc+tls://HOST:PORT; `local` is the root's own")
      .value_name("URL");
  command.argument("--token-file", &choice.token_file, "Its token, in place of $TAILRACE_TOKEN")
      .value_name("FILE");
  command.argument("--ca-file", &choice.ca_file, "The authorities to trust for its certificate")
      .value_name("FILE");
}

} // namespace tailrace::cli
