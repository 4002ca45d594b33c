#include <arrow/flight/sql/client.h>
#include <arrow/record_batch.h>

#include <mutex>

#include "tailrace/daemon/flight/wire/module.hpp"
#include "tailrace/daemon/flight/wire/status.hpp"

namespace tailrace::flight {
namespace {

namespace af = arrow::flight;

constexpr int client_keepalive_milliseconds = 30'000;

/// Arrow's own reader, when it is dropped, waits for the server to end the call.
std::shared_ptr<af::FlightStreamReader>
cancelling_reader(std::shared_ptr<af::FlightStreamReader> reader,
                  std::shared_ptr<af::FlightStreamWriter> writer = nullptr) {
  af::FlightStreamReader* const plain = reader.get();
  return {plain, [reader = std::move(reader), writer = std::move(writer)](auto*) mutable {
            std::exchange(reader, nullptr)->Cancel();
            writer.reset();
          }};
}

class FlightClient final : public Client {
public:
  explicit FlightClient(const ClientSettings& settings) {
    af::FlightClientOptions options = af::FlightClientOptions::Defaults();
    options.tls_root_certs = settings.authorities;
    options.disable_server_verification = settings.is_own && settings.authorities.empty();
    // A subscription may be silent for hours, and must still notice a server that has vanished.
    options.generic_options.emplace_back("grpc.keepalive_time_ms", client_keepalive_milliseconds);
    if (!settings.uses_tls || settings.is_own) {
      options.generic_options.emplace_back("grpc.enable_http_proxy", 0);
    }
    call_.headers.emplace_back("authorization", "Bearer " + settings.token);
    client_ = call_value(af::FlightClient::Connect(
        location_of(settings.host, settings.port, settings.uses_tls), options));
  }

  ArrowRows query(const std::string& sql) override {
    af::sql::FlightSqlClient sql_client(client_);
    const auto info = call_value(sql_client.Execute(call_, sql));
    if (info->endpoints().size() != 1) {
      throw Error("the server is not Tailrace's");
    }
    // Until the first message, there is no reader to cancel.
    watch(nullptr, std::make_shared<af::FlightInfo>(*info));
    const auto reader =
        cancelling_reader(call_value(client_->DoGet(call_, info->endpoints()[0].ticket)));
    watch(reader, nullptr);
    return {call_value(reader->GetSchema()), [reader] { return call_value(reader->Next()).data; }};
  }

  Updates subscribe(const std::string& request) override {
    auto exchange = call_value(client_->DoExchange(call_, af::FlightDescriptor::Command(request)));
    const auto reader = cancelling_reader(std::move(exchange.reader), std::move(exchange.writer));
    watch(reader, nullptr);
    const auto next = [reader]() -> Update {
      const af::FlightStreamChunk chunk = call_value(reader->Next());
      if (!chunk.data || !chunk.app_metadata) {
        throw CallError(CallError::Kind::unavailable, "the server has ended the subscription");
      }
      return {chunk.data->num_rows() > 0 ? chunk.data : nullptr, chunk.app_metadata->ToString()};
    };
    return {call_value(reader->GetSchema()), next};
  }

  void cancel() override {
    const std::scoped_lock lock(mutex_);
    if (const auto reader = reader_.lock()) {
      reader->Cancel();
    } else if (starting_) {
      // If this fails, so does the query's own call.
      std::ignore =
          client_->CancelFlightInfo(call_, {std::make_unique<af::FlightInfo>(*starting_)});
    }
  }

private:
  void watch(const std::shared_ptr<af::FlightStreamReader>& reader,
             std::shared_ptr<af::FlightInfo> starting) {
    const std::scoped_lock lock(mutex_);
    reader_ = reader;
    starting_ = std::move(starting);
  }

  af::FlightCallOptions call_;
  std::shared_ptr<af::FlightClient> client_;
  std::mutex mutex_;
  std::weak_ptr<af::FlightStreamReader> reader_;
  std::shared_ptr<af::FlightInfo> starting_;
};

} // namespace

std::unique_ptr<Client> connect_client(const ClientSettings& settings) {
  silence_grpc();
  return std::make_unique<FlightClient>(settings);
}

} // namespace tailrace::flight
