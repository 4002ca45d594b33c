#include "tailrace/daemon/http/exchange.hpp"

#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

namespace tailrace::daemon::http {
namespace {

namespace beast = boost::beast::http;
using Clock = std::chrono::steady_clock;
using Parser = beast::request_parser<beast::empty_body>;

constexpr std::size_t step_bytes = 16 << 10;
constexpr net::Timeout longest_farewell(1000);

// No answer may be cached, framed or read by another site, and the page may load only its own
// files and put no text into the document as markup.
constexpr std::array<std::pair<const char*, const char*>, 5> guarding_headers{{
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
}};

net::Timeout left_until(Clock::time_point deadline) {
  return std::max(net::Timeout(0), std::chrono::ceil<net::Timeout>(deadline - Clock::now()));
}

/// Gives the refusal, unless the parser then holds a whole header.
std::optional<Response> receive(net::Stream& stream, net::Timeout timeout, Parser& parser) {
  const auto deadline = Clock::now() + timeout;
  parser.header_limit(max_header_bytes);
  parser.body_limit(0);
  std::array<char, step_bytes> buffer{};
  for (std::string unread; !parser.is_header_done();) {
    if (Clock::now() >= deadline || !stream.wait_for_input(left_until(deadline))) {
      return Response{408, "The request took too long to arrive.\n"};
    }
    const std::size_t size = stream.read_some(buffer, left_until(deadline));
    unread.append(buffer.data(), size);
    boost::system::error_code failure;
    unread.erase(0, parser.put(boost::asio::const_buffer(unread.data(), unread.size()), failure));
    if (failure == beast::error::header_limit) {
      return Response{431, "The request's header is too large.\n"};
    }
    if (failure == beast::error::body_limit || (parser.is_header_done() && !parser.is_done())) {
      return Response{413, "A request may have no body.\n"};
    }
    if (size == 0 || (failure && failure != beast::error::need_more)) {
      return Response{400, "This is not an HTTP/1 request.\n"};
    }
  }
  const auto& header = parser.get();
  if (header.method() != beast::verb::get && header.method() != beast::verb::head) {
    return Response{405, "Only GET and HEAD are allowed.\n"};
  }
  if (header.count("Host") > 1 || header.count("Origin") > 1) {
    return Response{400, "The request repeats Host or Origin.\n"};
  }
  return std::nullopt;
}

Request request_in(const Parser& parser) {
  const auto value_of = [&](const char* name) {
    const auto found = parser.get().find(name);
    return found != parser.get().end() ? std::optional(std::string(found->value())) : std::nullopt;
  };
  const std::string target(parser.get().target());
  const std::size_t mark = target.find('?');
  return {.path = target.substr(0, mark),
          .query = mark == std::string::npos ? "" : target.substr(mark + 1),
          .host = value_of("Host").value_or(""),
          .authorization = value_of("Authorization").value_or(""),
          .origin = value_of("Origin"),
          .fetch_site = value_of("Sec-Fetch-Site")};
}

std::string bytes_of(const Response& response, bool has_body) {
  beast::response_header<> header;
  header.result(response.status);
  header.set("Connection", "close");
  header.set("Content-Type", response.content_type);
  header.set("Content-Length", std::to_string(response.body.size()));
  for (const auto& [name, value] : guarding_headers) {
    header.set(name, value);
  }
  if (response.status == 401) {
    header.set("WWW-Authenticate", "Bearer realm=\"tailrace\"");
  } else if (response.status == 405) {
    header.set("Allow", "GET, HEAD");
  }
  std::ostringstream bytes;
  bytes << header << (has_body ? std::string_view(response.body) : "");
  return std::move(bytes).str();
}

} // namespace

void exchange(net::Stream& stream, net::Timeout timeout,
              const std::function<Response(const Request&)>& answer) {
  Parser parser;
  const std::optional<Response> refusal = receive(stream, timeout, parser);
  const bool is_head = parser.is_header_done() && parser.get().method() == beast::verb::head;
  const std::string bytes = bytes_of(refusal ? *refusal : answer(request_in(parser)), !is_head);

  const auto deadline = Clock::now() + timeout;
  for (std::size_t sent = 0; sent < bytes.size(); sent += step_bytes) {
    stream.write(std::string_view(bytes).substr(sent, step_bytes), left_until(deadline));
  }
  stream.finish(longest_farewell);
}

} // namespace tailrace::daemon::http
