#include "tailrace/daemon/ship/receiver.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/daemon/ship/channel.hpp"
#include "tailrace/daemon/ship/reception.hpp"
#include "tailrace/daemon/ship/source_hosts.hpp"

namespace tailrace::ship {
namespace {

constexpr net::Timeout hello_timeout = std::chrono::seconds(10);
/// A sender with nothing to send still syncs every few seconds.
constexpr net::Timeout silence_timeout = std::chrono::minutes(2);
constexpr net::Timeout parting_timeout = std::chrono::seconds(2);
constexpr std::size_t max_host_bytes = 512;

/// It goes into `status`.
std::string printable(std::string host) {
  host.resize(std::min(host.size(), max_host_bytes));
  std::ranges::replace_if(host, [](char c) { return c < ' ' || c > '~'; }, '?');
  return host;
}

class Decompressor {
public:
  /// The bytes last until the next call.
  std::string_view plain(std::string_view compressed) {
    const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
    if (size > max_append_bytes) { // so are zstd's values for unknown and for damaged
      throw Error("compressed frames are damaged, or past the limit of a message");
    }
    plain_.clear();
    if (ZSTD_decompressDCtx(context_.get(), plain_.extend(size), size, compressed.data(),
                            compressed.size()) != size) {
      throw Error("compressed frames are damaged");
    }
    return plain_.view();
  }

private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  io::ByteBuffer plain_;
};

void answer(const Message& message, Channel& channel, Destination& reception,
            Decompressor& decompressor) {
  switch (message.kind) {
  case MessageKind::ask:
    // The count is checked before the list is built.
    if (message.as<std::uint32_t>() > max_logs_asked) {
      throw Error("the sender asked about too many logs");
    }
    return channel.send(MessageKind::receipts,
                        reception.ask(message.as<std::vector<std::string>>()));
  case MessageKind::begin: {
    const auto begin = message.as<Begin>();
    return reception.begin(begin.header, begin.from);
  }
  case MessageKind::frames:
    return reception.append(message.body);
  case MessageKind::compressed_frames:
    return reception.append(decompressor.plain(message.body));
  case MessageKind::sync:
    return channel.send(MessageKind::receipts, reception.sync());
  default:
    throw Error("the sender sent a message of the wrong kind");
  }
}

class Receiver final : public daemon::Part {
public:
  Receiver(const daemon::PartContext& context, const daemon::ShipConfig& config)
      : root_(context.root), tokens_(&context.tokens), listen_(config.listen),
        folder_(context.root, daemon::log),
        server_(daemon::start_server(
            "ship", listen_,
            {.max_connections = config.max_senders,
             .report = [](const std::string& text) { daemon::log_warning("ship: " + text); }},
            [this](net::Stream& stream, const std::stop_token&) { serve(stream); })) {}

  std::optional<daemon::Endpoint> endpoint() const override {
    return daemon::local_endpoint(listen_.tls ? "tls" : "tcp", listen_, server_->address().port);
  }

  void reload(const daemon::Config& /*config*/) override {
    if (listen_.tls) {
      server_->set_tls(net::Tls::server(listen_.tls->certificate, listen_.tls->key));
    }
  }

  void collect(daemon::Metrics& metrics) const override {
    metrics.gauge("ship_senders", "Connected senders.",
                  static_cast<double>(senders_.use_count() - 1));
    metrics.counter("ship_received_bytes_total", "Log bytes written for senders.",
                    static_cast<double>(folder_.appended_bytes()));
    metrics.counter("ship_refusals_total", "Times that a sender's log was refused.",
                    static_cast<double>(folder_.refusals()));
    metrics.gauge(
        "ship_shared_sources", "Source names that several hosts used within a day.",
        static_cast<double>(shared_source_warnings(root_, binlog::system_nanos()).size()));
  }

private:
  void serve(net::Stream& stream) {
    Channel channel(stream, hello_timeout);
    try {
      converse(channel, stream.peer());
    } catch (const Error& error) {
      if (error.code()) {
        throw;
      }
      daemon::log_warning(fmt::format("ship: {}: {}", stream.peer().text(), error.cause()));
      channel.send(MessageKind::failure, error.cause());
      stream.finish(parting_timeout);
    }
  }

  void converse(Channel& channel, const net::Address& peer) {
    const std::optional<Message> first = channel.receive();
    if (!first || first->kind != MessageKind::hello) {
      throw Error("the sender did not begin with its token");
    }
    const auto hello = first->as<Hello>();
    check_token(hello.token);
    channel.trust(silence_timeout);
    channel.send(MessageKind::receipts, std::vector<Receipt>());

    const std::string host = printable(hello.host);
    daemon::log_info(fmt::format("ship: {} connected from {}", host, peer.text()));
    const std::shared_ptr<const int> counted = senders_;
    Reception reception(folder_, host);
    Decompressor decompressor;
    while (const std::optional<Message> message = channel.receive()) {
      check_token(hello.token);
      answer(*message, channel, reception, decompressor);
    }
    daemon::log_info(fmt::format("ship: {} disconnected", host));
  }

  void check_token(std::string_view token) const {
    const daemon::Access access = tokens_->access_of(token);
    if (access < daemon::Access::read_write) {
      throw Error(access == daemon::Access::none
                      ? "the token is not one of this server's"
                      : "the token is read-only, and shipping needs a read-write one");
    }
  }

  io::Root root_;
  const daemon::Tokens* tokens_;
  daemon::Listen listen_;
  MirrorFolder folder_;
  /// Each conversation holds a copy.
  std::shared_ptr<const int> senders_ = std::make_shared<const int>();
  std::unique_ptr<net::Server> server_;
};

} // namespace

std::unique_ptr<daemon::Part> start_receiver(const daemon::PartContext& context,
                                             const daemon::Config& config) {
  return config.ship.listen.is_enabled ? std::make_unique<Receiver>(context, config.ship) : nullptr;
}

} // namespace tailrace::ship
