#include "tailrace/daemon/flight/flight_part.hpp"

#include <fmt/format.h>

#include "tailrace/daemon/flight/arrow_input.hpp"
#include "tailrace/daemon/flight/connection.hpp"
#include "tailrace/daemon/flight/subscribers.hpp"
#include "tailrace/query/analytics/cursors.hpp"

namespace tailrace::flight {
namespace {

constexpr std::size_t max_uploads = 64;

class FlightPart final : public daemon::Part, Service {
public:
  FlightPart(const daemon::PartContext& context, const daemon::FlightConfig& config)
      : context_(context), listen_(config.listen), queries_(context.root, context.tokens, config),
        subscribers_(context, queries_, config), settings_(with_certificate({})) {
    settings_.port = daemon::start_listening(
        "flight", listen_, [this](const net::Address& address) { return try_listen(address); });
  }
  ~FlightPart() override { stop_server(); }

  std::optional<daemon::Endpoint> endpoint() const override {
    return daemon::local_endpoint(listen_.tls ? "grpc+tls" : "grpc", listen_, settings_.port);
  }

  void reload(const daemon::Config& config) override {
    // Arrow's server cannot take another certificate while it runs.
    const ServerSettings renewed = with_certificate(settings_);
    if (!is_listening_ || renewed.certificate != settings_.certificate) {
      stop_server();
      settings_.certificate = renewed.certificate;
      settings_.key = renewed.key;
      if (!try_listen({settings_.host, settings_.port})) {
        throw Error(fmt::format("another program took port {}", settings_.port));
      }
    }
    queries_.reload(config.flight);
    subscribers_.reload(config.flight);
  }

  void on_rows(const binlog::Location& location) override { subscribers_.on_rows(location); }

  void collect(daemon::Metrics& metrics) const override {
    queries_.collect(metrics);
    subscribers_.collect(metrics);
    metrics.counter("flight_uploaded_rows_total", "Rows that bulk ingest has acknowledged.",
                    static_cast<double>(uploaded_rows_));
    metrics.counter("flight_refusals_total", "Calls refused for lack of a token.",
                    static_cast<double>(refusals_));
  }

  std::vector<std::string> problems() const override {
    if (is_listening_) {
      return {};
    }
    return {"[flight] is not listening; free its port, and reload"};
  }

private:
  ServerSettings with_certificate(ServerSettings settings) const {
    if (listen_.tls) {
      // This says what is wrong with the files, which gRPC would not.
      net::Tls::server(listen_.tls->certificate, listen_.tls->key);
      settings.certificate = read_pem(listen_.tls->certificate);
      settings.key = read_pem(listen_.tls->key);
    }
    return settings;
  }

  std::optional<std::uint16_t> try_listen(const net::Address& address) {
    try {
      // Nor would it say why it cannot listen.
      const net::Server probe({.address = address}, [](net::Stream&, const std::stop_token&) {});
    } catch (const Error& error) {
      if (error.code() == std::errc::address_in_use) {
        return std::nullopt;
      }
      throw;
    }
    settings_.host = address.host;
    server_ = transport().serve(*this,
                                {address.host, address.port, settings_.certificate, settings_.key});
    is_listening_ = server_ != nullptr;
    return server_ ? std::optional(server_->port()) : std::nullopt;
  }

  void stop_server() {
    subscribers_.dismiss();
    server_.reset();
    is_listening_ = false;
  }

  void require_writer(const Call& call, const std::string& action) const {
    if (context_.tokens.access_of_header(call.authorization) != daemon::Access::read_write) {
      throw CallError(CallError::Kind::forbidden, action + " needs the read-write token");
    }
  }

  void admit(const std::string& authorization) override {
    if (context_.tokens.access_of_header(authorization) == daemon::Access::none) {
      ++refusals_;
      throw CallError(CallError::Kind::unauthenticated,
                      authorization.empty() ? "the call has no token" : "the token is not valid",
                      "send `authorization: Bearer TOKEN`, with one from the root's tokens/");
    }
  }

  std::string handle_of(const std::string& sql) override { return Queries::handle_of(sql); }
  Prepared prepare(const Call& call, const std::string& sql) override {
    return queries_.prepare(call, sql);
  }
  void bind(const std::string& handle, const ArrowRows& values) override {
    queries_.bind(handle, values);
  }
  void close(const std::string& handle) override { queries_.close(handle); }
  std::shared_ptr<arrow::Schema> describe(const Call& call, const std::string& handle) override {
    return queries_.describe(call, handle);
  }
  Planned plan(const Call& call, const std::string& handle) override {
    return queries_.plan(call, handle);
  }
  ArrowRows read(const Call& call, const std::string& ticket) override {
    return queries_.read(call, ticket);
  }
  bool cancel(const std::string& id) override { return queries_.cancel(id); }

  std::uint64_t upload(const Call& call, const Upload& upload, const ArrowRows& rows) override {
    require_writer(call, "adding rows");
    const Gate::Pass pass = uploads_.try_enter();
    if (!pass) {
      throw CallError(CallError::Kind::unavailable,
                      fmt::format("{} uploads are under way already", max_uploads),
                      "try again soon");
    }
    const std::uint64_t count = import_upload(context_.root, call, upload, rows);
    uploaded_rows_ += count;
    return count;
  }

  std::string begin_cursor(const Call& call, const std::string& table,
                           const std::string& id) override {
    require_writer(call, "pinning a cursor");
    return query::begin_cursor(context_.root, table, id);
  }
  void commit_cursor(const Call& call, const std::string& id, const std::string& token) override {
    require_writer(call, "a commit");
    query::commit_pin(context_.root, query::read_pin(context_.root, id, token));
  }

  void subscribe(const Call& call, const std::string& request,
                 const Subscriber& subscriber) override {
    subscribers_.serve(call, read_request(request), subscriber);
  }

  daemon::PartContext context_;
  daemon::Listen listen_;
  Queries queries_;
  Subscribers subscribers_;
  Gate uploads_{max_uploads};
  std::atomic<std::uint64_t> uploaded_rows_ = 0;
  std::atomic<std::uint64_t> refusals_ = 0;
  std::atomic<bool> is_listening_ = false;
  ServerSettings settings_;
  std::unique_ptr<Server> server_;
};

} // namespace

std::unique_ptr<daemon::Part> start_flight(const daemon::PartContext& context,
                                           const daemon::Config& config) {
  if (!config.flight.listen.is_enabled) {
    return nullptr;
  }
  return std::make_unique<FlightPart>(context, config.flight);
}

} // namespace tailrace::flight
