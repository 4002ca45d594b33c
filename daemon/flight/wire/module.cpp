#include "tailrace/daemon/flight/wire/module.hpp"

#include <absl/log/globals.h>
#include <arrow/util/logging.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_builder.h>

#include "tailrace/daemon/flight/wire/status.hpp"

namespace tailrace::flight {
namespace {

using arrow::flight::FlightStatusCode;

constexpr int max_message_bytes = 256 << 20;
/// Each call has one while it lasts.
constexpr int max_call_threads = 12'000;
constexpr int server_keepalive_milliseconds = 60'000;
constexpr int min_client_ping_milliseconds = 10'000;
/// An error travels in a header, twice, and clients refuse more than 8 KB of those.
constexpr std::size_t max_error_bytes = 1200;

/// By CallError::Kind.
constexpr std::array status_codes{FlightStatusCode::Unauthenticated, FlightStatusCode::Unauthorized,
                                  FlightStatusCode::TimedOut, FlightStatusCode::Cancelled,
                                  FlightStatusCode::Unavailable};

std::string shortened(std::string message) {
  if (message.size() > max_error_bytes) {
    std::size_t end = max_error_bytes;
    while (end > 0 && (static_cast<unsigned char>(message[end]) & 0xC0U) == 0x80U) {
      --end;
    }
    message.replace(end, std::string::npos, "...");
  }
  return message;
}

/// Without what Arrow's client adds about gRPC.
std::string plain_message(const arrow::Status& status) {
  std::string message = status.message();
  if (const std::size_t end = message.find(". gRPC client debug context");
      end != std::string::npos) {
    message.resize(end);
  }
  constexpr std::string_view lead = "with message: ";
  if (const std::size_t at = message.find(lead);
      at != std::string::npos && (message.starts_with("Flight ") || message.starts_with("gRPC "))) {
    message.erase(0, at + lead.size());
  }
  return message;
}

} // namespace

arrow::Status failure_status() {
  try {
    throw;
  } catch (const CallError& error) {
    return MakeFlightError(status_codes.at(static_cast<std::size_t>(error.kind())),
                           shortened(error.what()));
  } catch (const Error& error) {
    return error.code() ? MakeFlightError(FlightStatusCode::Internal, shortened(error.what()))
                        : arrow::Status::Invalid(shortened(error.what()));
  } catch (const std::exception& error) {
    return MakeFlightError(FlightStatusCode::Internal, shortened(error.what()));
  }
}

void check_call(const arrow::Status& status) {
  if (status.ok()) {
    return;
  }
  const auto detail = arrow::flight::FlightStatusDetail::UnwrapStatus(status);
  const auto* code =
      std::ranges::find(status_codes, detail                 ? detail->code()
                                      : status.IsCancelled() ? FlightStatusCode::Cancelled
                                                             : FlightStatusCode::Failed);
  if (code != status_codes.end()) {
    throw CallError(static_cast<CallError::Kind>(code - status_codes.begin()),
                    plain_message(status));
  }
  throw Error(plain_message(status));
}

arrow::flight::Location location_of(const std::string& host, std::uint16_t port, bool uses_tls) {
  return call_value(arrow::flight::Location::ForScheme(
      uses_tls ? "grpc+tls" : "grpc+tcp", host.contains(':') ? "[" + host + "]" : host, port));
}

void silence_grpc() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) {
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    arrow::util::ArrowLog::StartArrowLog("tailrace", arrow::util::ArrowLogLevel::ARROW_ERROR);
  }
}

void limit_server(void* builder) {
  auto& server = *static_cast<grpc::ServerBuilder*>(builder);
  server.SetMaxReceiveMessageSize(max_message_bytes);
  server.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(max_call_threads));
  // So that a host that has vanished does not keep its subscription or upload.
  server.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, server_keepalive_milliseconds);
  server.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                            min_client_ping_milliseconds);
}

} // namespace tailrace::flight

extern "C"
    [[gnu::visibility("default")]] const tailrace::flight::Transport tailrace_flight_transport{
        tailrace::flight::start_server, tailrace::flight::connect_client};
