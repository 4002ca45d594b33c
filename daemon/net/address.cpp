#include "tailrace/daemon/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <charconv>

#include "tailrace/io/error.hpp"

namespace tailrace::net {

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) {
    host = host.substr(1, host.size() - 2);
  }
  Address address{.host = std::string(host)};
  const auto [end, failure] = std::from_chars(port.begin(), port.end(), address.port);
  if (failure != std::errc() || end != port.end() || host.empty() ||
      host.find_first_of(bracketed ? "/ []" : "/ []:") != std::string_view::npos) {
    throw Error(fmt::format("'{}' is not an address", text), {},
                "write host:port, such as 127.0.0.1:7000 or [::1]:7000");
  }
  return address;
}

std::string Address::text() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Address::is_loopback() const {
  in_addr four{};
  in6_addr six{};
  return host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &four) == 1 && ntohl(four.s_addr) >> 24 == 127) ||
         (inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

} // namespace tailrace::net
