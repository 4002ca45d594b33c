#include "tailrace/daemon/ship/link.hpp"

#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/io/parallel.hpp"

namespace tailrace::ship {
namespace {

/// An idle link syncs nothing this often, so that each side notices when the other has gone.
constexpr std::chrono::seconds heartbeat_interval(5);
constexpr std::size_t attempts_when_once = 4;

} // namespace

Link::Link(LocalLogs& logs, ServerSettings server, std::string host)
    : server_(std::move(server)), host_(std::move(host)),
      sender_(logs, [this](ingest::Severity severity, const std::string& message) {
        daemon::log(severity, name() + ": " + message);
      }) {}

void Link::start(bool once) {
  thread_ = std::jthread([this, once](const std::stop_token& stop) {
    run(once, stop);
    has_ended_ = true;
  });
}

void Link::run(bool once, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      return converse(once, stop);
    } catch (const std::exception& failure) {
      if (stop.stop_requested()) {
        return;
      }
      ++failures_;
      if (is_connected_.exchange(false) || last_failure_ != failure.what()) {
        // A server's name is its address unless it was given another.
        const std::string cause = failure.what();
        daemon::log_warning(cause.starts_with(name() + ": ") ? cause : name() + ": " + cause);
      }
      last_failure_ = failure.what();
    }
    sender_.doubt_everything();
    if (once && ++failures_in_a_row_ == attempts_when_once) {
      return;
    }
    io::sleep_unless_stopped(backoff_.next(), stop);
  }
}

void Link::converse(bool once, const std::stop_token& stop) {
  RemoteServer server(server_, host_, traffic_, stop);
  is_connected_ = true;
  daemon::log_info(name() + ": connected");
  while (!stop.stop_requested()) {
    if (!sender_.send(server) && once) {
      return;
    }
    backoff_ = {};
    failures_in_a_row_ = 0;
    if (server.silence() >= heartbeat_interval) {
      server.sync();
    }
    if (!once) {
      sender_.wait_for_work(heartbeat_interval, stop);
    }
  }
}

void Link::collect(daemon::Metrics& metrics) const {
  const daemon::Metrics::Labels labels{{"server", name()}};
  const auto gauge = [&](std::string_view metric, std::string_view help, auto value) {
    metrics.gauge(metric, help, static_cast<double>(value), labels);
  };
  const auto counter = [&](std::string_view metric, std::string_view help, std::uint64_t value) {
    metrics.counter(metric, help, static_cast<double>(value), labels);
  };
  const Lag lag = sender_.lag();
  gauge("ship_connected", "Whether the server is connected.", is_connected());
  gauge("ship_lag_bytes", "Log bytes that the server has not acknowledged.", lag.bytes);
  gauge("ship_lag_logs", "Logs with such bytes.", lag.logs);
  gauge("ship_lag_seconds", "The age of the oldest such frame.", lag.seconds);
  gauge("ship_stuck_logs", "Logs that are damaged or refused.", sender_.problems().size());
  counter("ship_sent_bytes_total", "Log bytes sent.", traffic_.log_bytes);
  counter("ship_wire_bytes_total", "The same after compression.", traffic_.wire_bytes);
  counter("ship_connection_failures_total", "Connections lost or never made.", failures_);
}

} // namespace tailrace::ship
