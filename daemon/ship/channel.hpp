#pragma once

// The messages of the wire protocol. docs/shipping.md gives the bytes.

#include <optional>

#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/daemon/net/stream.hpp"
#include "tailrace/daemon/ship/destination.hpp"
#include "tailrace/io/record_fields.hpp"

namespace tailrace::ship {

/// The numbers are sent.
enum class MessageKind : std::uint8_t {
  hello = 1,
  ask = 2,
  begin = 3,
  frames = 4,
  compressed_frames = 5,
  sync = 6,
  receipts = 7,
  failure = 8,
};

struct Hello {
  std::string token;
  /// Tells one sender from another, and people which it is.
  std::string host;
};

struct Begin {
  std::string header;
  Mark from;
};

inline auto fields_of(Hello& it) { return std::tie(it.token, it.host); }
inline auto fields_of(Begin& it) { return std::tie(it.header, it.from); }
inline auto fields_of(Receipt& it) { return std::tie(it.standing, it.mark, it.refusal); }
inline auto fields_of(Mark& it) {
  return std::tie(it.position, it.last_frame_offset, it.last_frame_checksum, it.is_closed);
}

/// The body lasts until the channel's next `receive`.
struct Message {
  MessageKind kind = MessageKind::failure;
  std::string_view body;

  template <class T> T as() const {
    io::ByteReader in(body);
    return io::get_field<T>(in);
  }
};

/// Messages over a stream, which must outlive it. Every failure throws.
class Channel {
public:
  static constexpr std::size_t max_hello_bytes = 8 << 10;

  /// Exchanges the protocol's name and version with the peer. Until `trust`, messages must be small
  /// and the timeout is for all of them together; after it, only for a silence.
  Channel(net::Stream& stream, net::Timeout timeout);
  void trust(net::Timeout timeout);

  void send_bytes(MessageKind kind, std::string_view body = {});
  template <class T> void send(MessageKind kind, const T& value) {
    io::ByteBuffer body;
    io::put_field(body, value);
    send_bytes(kind, body.view());
  }
  /// Nothing when the peer has closed the connection between two messages.
  std::optional<Message> receive();

private:
  /// False when the input ends first.
  bool read(std::span<char> bytes);

  net::Stream* stream_;
  net::Timeout timeout_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  io::ByteBuffer body_;
};

} // namespace tailrace::ship
