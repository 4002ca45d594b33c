#include "tailrace/daemon/ship/remote_server.hpp"

#include <zstd.h>

namespace tailrace::ship {

RemoteServer::RemoteServer(const ServerSettings& server, const std::string& host, Traffic& traffic,
                           const std::stop_token& stop)
    : compression_level_(server.compression_level), traffic_(&traffic),
      stream_(net::Stream::connect(server.address, server.load_tls(), server.timeout, stop)),
      channel_(stream_, server.timeout), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  channel_.send(MessageKind::hello, Hello{server.load_token(), host});
  receive_receipts(0);
  channel_.trust(server.timeout);
}

std::vector<Receipt> RemoteServer::ask(const std::vector<std::string>& headers) {
  channel_.send(MessageKind::ask, headers);
  return receive_receipts(headers.size());
}

void RemoteServer::begin(const std::string& header, const Mark& from) {
  channel_.send(MessageKind::begin, Begin{header, from});
  ++begun_;
}

void RemoteServer::append(std::string_view frames) {
  std::string_view body = frames;
  if (compression_level_ != 0) {
    compressed_.resize(ZSTD_compressBound(frames.size()));
    const std::size_t size =
        ZSTD_compressCCtx(compressor_.get(), compressed_.data(), compressed_.size(), frames.data(),
                          frames.size(), compression_level_);
    if (ZSTD_isError(size) != 0) {
      throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
    }
    body = size < frames.size() ? compressed_.view().substr(0, size) : frames;
  }
  channel_.send_bytes(
      body.size() < frames.size() ? MessageKind::compressed_frames : MessageKind::frames, body);
  traffic_->log_bytes += frames.size();
  traffic_->wire_bytes += body.size();
}

std::vector<Receipt> RemoteServer::sync() {
  channel_.send_bytes(MessageKind::sync);
  return receive_receipts(std::exchange(begun_, 0));
}

std::vector<Receipt> RemoteServer::receive_receipts(std::size_t count) {
  const std::string peer = stream_.peer().text();
  const std::optional<Message> message = channel_.receive();
  heard_ = std::chrono::steady_clock::now();
  if (!message) {
    throw Error("the server closed the connection", peer);
  }
  if (message->kind == MessageKind::failure) {
    throw Error("the server says: " + message->as<std::string>(), peer);
  }
  if (message->kind == MessageKind::receipts) {
    auto receipts = message->as<std::vector<Receipt>>();
    if (receipts.size() == count && std::ranges::all_of(receipts, [](const Receipt& receipt) {
          return receipt.standing <= Standing::refused;
        })) {
      return receipts;
    }
  }
  throw Error("the server's answer does not fit the question", peer);
}

} // namespace tailrace::ship
