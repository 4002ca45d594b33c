#pragma once

// What the module's files share.

#include <arrow/flight/types.h>

#include "tailrace/daemon/flight/transport.hpp"

namespace tailrace::flight {

std::unique_ptr<Server> start_server(Service& service, const ServerSettings& settings);
std::unique_ptr<Client> connect_client(const ClientSettings& settings);

arrow::flight::Location location_of(const std::string& host, std::uint16_t port, bool uses_tls);

/// gRPC would log each stranger's failed handshake. `$GRPC_VERBOSITY` turns its log on again.
void silence_grpc();
/// Sets the limits of a `grpc::ServerBuilder`.
void limit_server(void* builder);

} // namespace tailrace::flight
