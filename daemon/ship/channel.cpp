#include "tailrace/daemon/ship/channel.hpp"

#include <fmt/format.h>

namespace tailrace::ship {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view magic = "\x89TRSHP\r\n";
constexpr std::uint32_t protocol_version = 1;
constexpr std::size_t head_bytes = sizeof(std::uint32_t) + sizeof(MessageKind);
/// A shorter body is copied, to leave in one packet with its head.
constexpr std::size_t long_body_bytes = 16 << 10;

} // namespace

Channel::Channel(net::Stream& stream, net::Timeout timeout)
    : stream_(&stream), timeout_(timeout), deadline_(Clock::now() + timeout) {
  io::ByteBuffer ours;
  ours.append(magic);
  ours.put(protocol_version);
  stream.write(ours.view(), timeout);
  std::string theirs(ours.size(), '\0');
  if (!read(theirs) || !theirs.starts_with(magic)) {
    throw Error("the other side hung up, or does not speak the shipping protocol",
                stream.peer().text(), "check the port, and that both sides or neither use TLS");
  }
  if (theirs != ours.view()) {
    throw Error(fmt::format("the other side speaks version {} of the shipping protocol, and this "
                            "release version {}",
                            io::load<std::uint32_t>(&theirs[magic.size()]), protocol_version),
                stream.peer().text());
  }
}

void Channel::trust(net::Timeout timeout) {
  timeout_ = timeout;
  deadline_.reset();
}

void Channel::send_bytes(MessageKind kind, std::string_view body) {
  io::ByteBuffer head;
  head.put(static_cast<std::uint32_t>(body.size()));
  head.put(kind);
  if (body.size() < long_body_bytes) {
    head.append(std::exchange(body, {}));
  }
  stream_->write(head.view(), timeout_);
  stream_->write(body, timeout_);
}

std::optional<Message> Channel::receive() {
  std::array<char, head_bytes> head{};
  if (!read(head)) {
    return std::nullopt;
  }
  const auto size = io::load<std::uint32_t>(head.data());
  if (const std::size_t limit = deadline_ ? max_hello_bytes : max_append_bytes; size > limit) {
    throw Error(fmt::format("a message of {} bytes is past the limit of {}", size, limit),
                stream_->peer().text());
  }
  body_.clear();
  if (!read({body_.extend(size), size})) {
    throw Error("the connection was closed in the middle of a message", stream_->peer().text(), {},
                std::make_error_code(std::errc::connection_reset));
  }
  return Message{io::load<MessageKind>(&head[sizeof size]), body_.view()};
}

bool Channel::read(std::span<char> bytes) {
  while (!bytes.empty()) {
    const std::size_t size = stream_->read_some(
        bytes, deadline_ ? std::chrono::ceil<net::Timeout>(*deadline_ - Clock::now()) : timeout_);
    if (size == 0) {
      return false;
    }
    bytes = bytes.subspan(size);
  }
  return true;
}

} // namespace tailrace::ship
