#include "tailrace/daemon/http/http_part.hpp"

#include <atomic>
#include <mutex>

#include "tailrace/daemon/http/routes.hpp"
#include "tailrace/daemon/runtime/log.hpp"

namespace tailrace::daemon {
namespace {

constexpr std::size_t max_connections = 64;

class HttpPart final : public Part {
public:
  HttpPart(const PartContext& context, const HttpConfig& config)
      : context_(context), config_(config),
        server_(start_server(
            "http", config.listen,
            // What a stranger can cause is counted rather than logged, or they could fill the log.
            {.max_connections = max_connections,
             .handshake_timeout = config.timeout,
             .report = [this](const std::string&) { ++broken_connections_; }},
            [this](net::Stream& stream, const std::stop_token&) { serve(stream); })) {}

  std::optional<Endpoint> endpoint() const override {
    const Listen listen = config().listen;
    return local_endpoint(listen.tls ? "https" : "http", listen, server_->address().port);
  }

  void reload(const Config& config) override {
    if (const auto& files = config.http.listen.tls) {
      server_->set_tls(net::Tls::server(files->certificate, files->key));
    }
    const std::scoped_lock lock(mutex_);
    config_ = config.http;
  }

  void collect(Metrics& metrics) const override {
    metrics.counter("http_refusals_total", "Requests refused for their token, host or origin.",
                    static_cast<double>(refusals_));
    metrics.counter("http_broken_connections_total",
                    "Connections that failed, or that were past the limit.",
                    static_cast<double>(broken_connections_));
  }

private:
  HttpConfig config() const {
    const std::scoped_lock lock(mutex_);
    return config_;
  }

  void serve(net::Stream& stream) {
    const HttpConfig settings = config();
    http::exchange(stream, settings.timeout, [&](const http::Request& request) {
      try {
        http::Response response = http::answer(request, settings, context_);
        refusals_ += response.status == 401 || response.status == 403 ? 1 : 0;
        return response;
      } catch (const std::exception& error) {
        log_error(std::string("http: ") + error.what());
        return http::Response{500, "The daemon failed; see its log.\n"};
      }
    });
  }

  PartContext context_;
  mutable std::mutex mutex_;
  HttpConfig config_;
  std::atomic<std::uint64_t> refusals_ = 0;
  std::atomic<std::uint64_t> broken_connections_ = 0;
  std::unique_ptr<net::Server> server_;
};

} // namespace

std::unique_ptr<Part> start_http(const PartContext& context, const Config& config) {
  return config.http.listen.is_enabled ? std::make_unique<HttpPart>(context, config.http) : nullptr;
}

} // namespace tailrace::daemon
