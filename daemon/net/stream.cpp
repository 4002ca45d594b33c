// The only file that includes Asio, which with OpenSSL is slow to compile.

#include "tailrace/daemon/net/stream.hpp"

// Calls that fill in an error code then return nothing besides.
#define BOOST_ASIO_NO_DEPRECATED
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "tailrace/io/error.hpp"

namespace tailrace::net {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

namespace {

Error network_error(const std::string& action, const std::string& where, std::error_code code) {
  return Error("cannot " + action + ": " + code.message(), where, {}, code);
}

void check(const ErrorCode& code, const std::string& action, const std::string& where) {
  if (code) {
    throw network_error(action, where, code);
  }
}

/// `localhost` is not looked up, so that it is loopback whatever the resolver says.
tcp::resolver::results_type resolve(asio::io_context& context, const Address& address) {
  ErrorCode code;
  auto found = tcp::resolver(context).resolve(
      address.host == "localhost" ? "127.0.0.1" : address.host, std::to_string(address.port),
      tcp::resolver::numeric_service, code);
  check(code, "find the host", address.text());
  return found;
}

/// Where an asynchronous call leaves its result.
struct Outcome {
  bool done = false;
  ErrorCode code;
  std::size_t size = 0;
};

struct Completion {
  Outcome* outcome;
  void operator()(const ErrorCode& code, std::size_t size = 0) const {
    *outcome = {true, code, size};
  }
  void operator()(const ErrorCode& code, const tcp::endpoint&) const { (*this)(code); }
};

Completion into(Outcome& outcome) {
  outcome = {};
  return {&outcome};
}

} // namespace

struct Tls::Context {
  explicit Context(asio::ssl::context::method method) : ssl(method) {
    SSL_CTX_set_min_proto_version(ssl.native_handle(), TLS1_2_VERSION);
  }
  asio::ssl::context ssl;
};

Tls Tls::server(const std::filesystem::path& certificate, const std::filesystem::path& key) {
  Tls tls;
  tls.context_ = std::make_shared<Context>(asio::ssl::context::tls_server);
  asio::ssl::context& ssl = tls.context_->ssl;
  // OpenSSL would otherwise ask the terminal for the password of an encrypted key.
  ssl.set_password_callback([](std::size_t, int) { return std::string(); });
  ErrorCode code;
  ssl.use_certificate_chain_file(certificate, code);
  check(code, "load the TLS certificate", certificate);
  ssl.use_private_key_file(key, asio::ssl::context::pem, code);
  check(code, "load the TLS key", key);
  if (SSL_CTX_check_private_key(ssl.native_handle()) != 1) {
    throw Error("this is not the key of " + certificate.string(), key);
  }
  return tls;
}

Tls Tls::client(const std::filesystem::path& authorities) {
  Tls tls;
  tls.context_ = std::make_shared<Context>(asio::ssl::context::tls_client);
  asio::ssl::context& ssl = tls.context_->ssl;
  ErrorCode code;
  if (authorities.empty()) {
    ssl.set_default_verify_paths(code);
  } else {
    ssl.load_verify_file(authorities, code);
  }
  check(code, "load the TLS authorities", authorities);
  ssl.set_verify_mode(asio::ssl::verify_peer);
  return tls;
}

struct Stream::State {
  /// Runs the stream's own event loop until the outcome is there.
  bool wait(const Outcome& outcome, Timeout timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    context.restart();
    context.poll();
    while (!outcome.done && !stop.stop_requested() && context.run_one_until(deadline) > 0) {
    }
    if (stop.stop_requested()) {
      fail("go on", std::make_error_code(std::errc::operation_canceled));
    }
    return outcome.done;
  }

  /// No handler runs after this, so none touches a buffer that has gone.
  [[noreturn]] void fail(const std::string& action, std::error_code code) {
    failure = code;
    ErrorCode ignored;
    socket.close(ignored);
    throw network_error(action, peer.text(), code);
  }

  void check_usable() const {
    if (failure) {
      throw network_error("use the connection", peer.text(), failure);
    }
  }

  /// The bytes moved, or 0 at the end of input.
  std::size_t complete(const Outcome& outcome, const char* action, Timeout timeout) {
    if (!wait(outcome, timeout)) {
      fail(action, std::make_error_code(std::errc::timed_out));
    }
    const bool closed =
        outcome.code == asio::error::eof || outcome.code == asio::ssl::error::stream_truncated;
    if (outcome.code && !(closed && &outcome == &input)) {
      fail(action, outcome.code);
    }
    return outcome.size;
  }

  void start_read(std::span<char> buffer) {
    const asio::mutable_buffer target(buffer.data(), buffer.size());
    if (secure) {
      secure->async_read_some(target, into(input));
    } else {
      socket.async_read_some(target, into(input));
    }
  }

  void cork(bool is_on) {
    const int value = is_on ? 1 : 0;
    ::setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
  }

  void use(const std::optional<Tls>& certificates) {
    tls = certificates;
    if (tls) {
      secure.emplace(socket, tls->context_->ssl);
    }
  }

  void begin(asio::ssl::stream_base::handshake_type side, Timeout timeout) {
    ErrorCode ignored;
    socket.set_option(tcp::no_delay(true), ignored);
    if (!secure) {
      return;
    }
    secure->async_handshake(side, into(output));
    if (wait(output, timeout)) {
      if (const long verdict = SSL_get_verify_result(secure->native_handle());
          verdict != X509_V_OK) {
        throw Error(std::string("the server's certificate is not trusted: ") +
                        X509_verify_cert_error_string(verdict),
                    peer.text(), {}, output.code);
      }
    }
    complete(output, "start TLS", Timeout(0));
  }

  std::optional<Tls> tls;
  asio::io_context context{1};
  tcp::socket socket{context};
  std::optional<asio::ssl::stream<tcp::socket&>> secure;
  Address peer;
  Outcome input;
  Outcome output;
  /// `wait_for_input` reads one byte ahead, and leaves that read running when its time is up.
  bool reading_ahead = false;
  char byte_ahead = 0;
  std::error_code failure;
  std::stop_token stop;
  std::optional<std::stop_callback<std::function<void()>>> wake_on_stop;
};

Stream::Stream(std::stop_token stop) : state_(std::make_unique<State>()) {
  state_->stop = std::move(stop);
  state_->wake_on_stop.emplace(state_->stop, [&context = state_->context] { context.stop(); });
}

Stream::Stream(Stream&&) noexcept = default;
Stream::~Stream() = default;

Stream Stream::connect(const Address& address, const std::optional<Tls>& tls, Timeout timeout,
                       std::stop_token stop) {
  Stream stream(std::move(stop));
  State& state = *stream.state_;
  state.use(tls);
  state.peer = address;
  asio::async_connect(state.socket, resolve(state.context, address), into(state.output));
  state.complete(state.output, "connect", timeout);
  if (state.secure) {
    SSL* ssl = state.secure->native_handle();
    const char* host = address.host.c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) != 1 &&
        (SSL_set1_host(ssl, host) != 1 || SSL_set_tlsext_host_name(ssl, host) != 1)) {
      throw Error("TLS cannot verify a host of this name", address.text());
    }
  }
  state.begin(asio::ssl::stream_base::client, timeout);
  return stream;
}

std::size_t Stream::read_some(std::span<char> buffer, Timeout timeout) {
  TAILRACE_ASSERT(!buffer.empty());
  state_->check_usable();
  const bool ahead = std::exchange(state_->reading_ahead, false);
  if (!ahead) {
    state_->start_read(buffer);
  }
  const std::size_t size = state_->complete(state_->input, "receive", timeout);
  if (ahead) {
    buffer.front() = state_->byte_ahead;
  }
  return size;
}

void Stream::read(std::span<char> buffer, Timeout timeout) {
  while (!buffer.empty()) {
    const std::size_t size = read_some(buffer, timeout);
    if (size == 0) {
      throw Error("the connection was closed", peer().text(), {},
                  std::make_error_code(std::errc::connection_reset));
    }
    buffer = buffer.subspan(size);
  }
}

void Stream::write(std::string_view bytes, Timeout timeout) {
  state_->check_usable();
  // Asio sends each TLS record by itself, which would wake the peer for every 16 KiB.
  const bool is_corked = state_->secure && bytes.size() > SSL3_RT_MAX_PLAIN_LENGTH;
  if (is_corked) {
    state_->cork(true);
  }
  while (!bytes.empty()) {
    const asio::const_buffer source(bytes.data(), bytes.size());
    if (state_->secure) {
      state_->secure->async_write_some(source, into(state_->output));
    } else {
      state_->socket.async_write_some(source, into(state_->output));
    }
    bytes.remove_prefix(state_->complete(state_->output, "send", timeout));
  }
  if (is_corked) {
    state_->cork(false);
  }
}

bool Stream::wait_for_input(Timeout timeout) {
  state_->check_usable();
  if (!std::exchange(state_->reading_ahead, true)) {
    state_->start_read({&state_->byte_ahead, 1});
  }
  return state_->wait(state_->input, timeout);
}

void Stream::finish(Timeout timeout) noexcept {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + timeout;
  try {
    state_->check_usable();
    if (state_->secure && !state_->reading_ahead) {
      state_->secure->async_shutdown(into(state_->output));
      if (!state_->wait(state_->output, timeout) || !state_->output.code) {
        return;
      }
    }
    state_->socket.shutdown(tcp::socket::shutdown_send);
    if (!state_->reading_ahead) {
      state_->secure.reset();
    }
    std::array<char, 16384> discarded;
    while (steady_clock::now() < deadline &&
           read_some(discarded, std::chrono::ceil<Timeout>(deadline - steady_clock::now())) > 0) {
    }
  } catch (const std::exception&) {
    // The peer has gone or is slow, and there is nothing more to tell it.
  }
}

const Address& Stream::peer() const { return state_->peer; }

struct Server::State {
  struct Connection {
    std::atomic<bool> ended = false;
    std::jthread thread;
  };

  void report(const std::string& message) const {
    if (options.report && !stop.stop_requested()) {
      options.report(message);
    }
  }

  void serve(Stream stream) const {
    try {
      stream.state_->begin(asio::ssl::stream_base::server, options.handshake_timeout);
      handler(stream, stop.get_token());
    } catch (const std::exception& error) {
      report(error.what());
    }
  }

  void accept_one() {
    Stream stream(stop.get_token());
    tcp::endpoint peer;
    acceptor.async_accept(stream.state_->socket, peer, into(accepted));
    context.restart();
    if (stop.stop_requested() || context.run() == 0 || !accepted.done) {
      acceptor.close();
      return;
    }
    check(accepted.code, "accept a connection", options.address.text());
    stream.state_->peer = {peer.address().to_string(), peer.port()};
    connections.remove_if([](const Connection& connection) { return connection.ended.load(); });
    if (connections.size() >= options.max_connections) {
      report(stream.peer().text() + ": refused, as there are too many connections");
      return;
    }
    {
      const std::scoped_lock lock(tls_mutex);
      stream.state_->use(options.tls);
    }
    std::list<Connection> added(1);
    added.front().thread =
        std::jthread([this, &ended = added.front().ended, stream = std::move(stream)]() mutable {
          serve(std::move(stream));
          ended = true;
        });
    connections.splice(connections.end(), added);
  }

  void accept_all() {
    while (!stop.stop_requested()) {
      try {
        accept_one();
      } catch (const std::exception& error) {
        // Out of descriptors or threads, most likely, which another try at once will not mend.
        report(error.what());
        std::this_thread::sleep_for(Timeout(100));
      }
    }
  }

  ServerOptions options;
  std::mutex tls_mutex;
  Handler handler;
  std::stop_source stop;
  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  Outcome accepted;
  std::list<Connection> connections;
  std::jthread thread;
};

Server::Server(ServerOptions options, Handler handler) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
  state_->handler = std::move(handler);
  Address& address = state_->options.address;
  const tcp::endpoint endpoint = *resolve(state_->context, address).begin();
  try {
    state_->acceptor = tcp::acceptor(state_->context, endpoint);
  } catch (const boost::system::system_error& error) {
    throw network_error("listen", address.text(), error.code());
  }
  // A compiler that the daemon starts must not keep the port after the daemon has gone.
  fcntl(state_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  address.port = state_->acceptor.local_endpoint().port();
  state_->thread = std::jthread([state = state_.get()] { state->accept_all(); });
}

Server::~Server() {
  state_->stop.request_stop();
  state_->context.stop();
}

const Address& Server::address() const { return state_->options.address; }

void Server::set_tls(Tls tls) {
  const std::scoped_lock lock(state_->tls_mutex);
  state_->options.tls = std::move(tls);
}

} // namespace tailrace::net
