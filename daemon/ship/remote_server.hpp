#pragma once

#include <atomic>
#include <memory>

#include "tailrace/daemon/ship/channel.hpp"
#include "tailrace/daemon/ship/ship_settings.hpp"

struct ZSTD_CCtx_s; // NOLINT(readability-identifier-naming): zstd's own

namespace tailrace::ship {

/// Bytes of frames, as they are in logs and as they went over the network.
struct Traffic {
  std::atomic<std::uint64_t> log_bytes = 0;
  std::atomic<std::uint64_t> wire_bytes = 0;
};

/// A Destination at the other end of one connection.
class RemoteServer final : public Destination {
public:
  /// Connects and is admitted, or throws. The token and the authorities are read afresh, so they
  /// can be renewed without a restart. `traffic` must outlive it.
  RemoteServer(const ServerSettings& server, const std::string& host, Traffic& traffic,
               const std::stop_token& stop);

  std::vector<Receipt> ask(const std::vector<std::string>& headers) override;
  void begin(const std::string& header, const Mark& from) override;
  void append(std::string_view frames) override;
  std::vector<Receipt> sync() override;

  /// Since the server last answered.
  std::chrono::nanoseconds silence() const { return std::chrono::steady_clock::now() - heard_; }

private:
  std::vector<Receipt> receive_receipts(std::size_t count);

  int compression_level_;
  Traffic* traffic_;
  net::Stream stream_;
  Channel channel_;
  std::shared_ptr<ZSTD_CCtx_s> compressor_;
  io::ByteBuffer compressed_;
  std::size_t begun_ = 0;
  std::chrono::steady_clock::time_point heard_;
};

} // namespace tailrace::ship
