#pragma once

// One HTTP request and its answer. exchange.cpp is the only file that includes Beast.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tailrace/daemon/net/stream.hpp"

namespace tailrace::daemon::http {

inline constexpr std::size_t max_header_bytes = 16 << 10;

struct Request {
  std::string path;
  /// What follows the `?`, not decoded.
  std::string query;
  std::string host;
  std::string authorization;
  /// What a browser says of the page that made the request: `Origin` and `Sec-Fetch-Site`.
  std::optional<std::string> origin;
  std::optional<std::string> fetch_site;
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

/// Reads one GET or HEAD request without a body, sends the answer, and ends the connection. It
/// refuses any other request by itself. Each direction has `timeout` in all, however slowly bytes
/// trickle. It throws only what the stream throws.
void exchange(net::Stream& stream, net::Timeout timeout,
              const std::function<Response(const Request&)>& answer);

} // namespace tailrace::daemon::http
