#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace::net {

struct Address {
  std::string host;
  /// For a listener, 0 lets the system choose.
  std::uint16_t port = 0;

  /// Reads `host:port` or `[IPv6]:port`, and throws an Error for anything else.
  static Address parse(std::string_view text);
  std::string text() const;
  /// Whether the host is `localhost` or a loopback number. No name is looked up.
  bool is_loopback() const;

  bool operator==(const Address&) const = default;
};

} // namespace tailrace::net
