#pragma once

// Blocking byte streams over TCP, plain or in TLS, with deadlines and cancellation.

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>

#include "tailrace/daemon/net/address.hpp"

namespace tailrace::net {

using Timeout = std::chrono::milliseconds;

/// The certificates of one side. TLS is 1.2 or later. Copies share them, across threads too.
class Tls {
public:
  /// Both files are PEM; the first holds the whole chain.
  static Tls server(const std::filesystem::path& certificate, const std::filesystem::path& key);
  /// A server's certificate must name the host connected to, and descend from one in the PEM file
  /// `authorities` or, if that is empty, from one that the system trusts.
  static Tls client(const std::filesystem::path& authorities);

private:
  friend class Stream;
  struct Context;
  std::shared_ptr<Context> context_;
};

/// One connection, for one thread at a time. A failure throws an Error that has a `code()`
/// (`timed_out` and `operation_canceled` among them), after which the stream is of no further use.
class Stream {
public:
  /// A request on `stop`, from any thread, fails the current call and all later ones.
  static Stream connect(const Address& address, const std::optional<Tls>& tls, Timeout timeout,
                        std::stop_token stop = {});
  Stream(Stream&&) noexcept;
  ~Stream();

  /// Reads at least one byte, or returns 0 because the peer has closed the connection.
  std::size_t read_some(std::span<char> buffer, Timeout timeout);
  /// Fills the buffer. Here and in `write`, the timeout starts again whenever bytes move.
  void read(std::span<char> buffer, Timeout timeout);
  void write(std::string_view bytes, Timeout timeout);
  /// Whether a read would return at once. Running out of time here does the stream no harm.
  bool wait_for_input(Timeout timeout);
  /// Ends the output and discards input until the peer closes, for at most `timeout`. Closing with
  /// input unread could destroy the last bytes written. Never throws.
  void finish(Timeout timeout) noexcept;

  const Address& peer() const;

private:
  friend class Server;
  struct State;
  explicit Stream(std::stop_token stop);

  std::unique_ptr<State> state_;
};

struct ServerOptions {
  Address address;
  std::optional<Tls> tls;
  /// Each has a thread. Further connections are closed at once.
  std::size_t max_connections = 256;
  Timeout handshake_timeout{10'000};
  /// Told of what a handshake or the handler threw, unless the server is stopping. Any thread.
  std::function<void(const std::string& message)> report;
};

/// Listens from its construction, and runs `handler` on a new thread for each connection.
/// Destruction requests every handler's stop, which also fails its stream, and waits for them.
class Server {
public:
  using Handler = std::function<void(Stream&, const std::stop_token&)>;

  Server(ServerOptions options, Handler handler);
  ~Server();

  /// With the port that was bound.
  const Address& address() const;
  /// For the connections still to come. Any thread may call it.
  void set_tls(Tls tls);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::net
