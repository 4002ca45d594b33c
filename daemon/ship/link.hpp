#pragma once

#include <thread>

#include "tailrace/daemon/runtime/metrics.hpp"
#include "tailrace/daemon/ship/remote_server.hpp"
#include "tailrace/daemon/ship/sender.hpp"

namespace tailrace::ship {

/// A Sender with a thread and a connection of its own, so that no server waits for another.
class Link {
public:
  /// The logs must outlive it.
  Link(LocalLogs& logs, ServerSettings server, std::string host);

  /// Keeps connecting and sending until it is destroyed. With `once` it ends when nothing is left
  /// that it can send, or after a few failures in a row.
  void start(bool once);
  bool has_ended() const { return has_ended_; }
  bool is_connected() const { return is_connected_; }

  const std::string& name() const { return server_.name; }
  Sender& sender() { return sender_; }
  void collect(daemon::Metrics& metrics) const;

private:
  void run(bool once, const std::stop_token& stop);
  void converse(bool once, const std::stop_token& stop);

  ServerSettings server_;
  std::string host_;
  Sender sender_;
  Traffic traffic_;
  Backoff backoff_;
  std::string last_failure_;
  std::size_t failures_in_a_row_ = 0;
  std::atomic<std::uint64_t> failures_ = 0;
  std::atomic<bool> is_connected_ = false;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

} // namespace tailrace::ship
