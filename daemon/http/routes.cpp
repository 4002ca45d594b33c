#include "tailrace/daemon/http/routes.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "tailrace/daemon/http/overview.hpp"
#include "tailrace/daemon/http/page_files.hpp"
#include "tailrace/daemon/monitor.hpp"
#include "tailrace/daemon/status_report.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::daemon::http {
namespace {

constexpr std::string_view json_type = "application/json";
constexpr std::string_view metrics_type = "text/plain; version=0.0.4; charset=utf-8";

/// Another site can point its own name at this address, and its page is then of the same origin.
/// It cannot do so with an IP address, nor pass TLS under its name.
bool is_our_host(const std::string& host, const HttpConfig& config) {
  const bool is_bracketed = host.starts_with('[');
  const std::string name =
      is_bracketed ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  in6_addr ignored{};
  return config.listen.tls || host.empty() || schema::same_name(name, "localhost") ||
         ::inet_pton(is_bracketed ? AF_INET6 : AF_INET, name.c_str(), &ignored) == 1 ||
         std::ranges::any_of(config.host_names,
                             [&](const std::string& own) { return schema::same_name(own, name); });
}

/// The scheme may differ from ours, behind a proxy that ends TLS.
bool is_from_another_site(const Request& request) {
  if (request.fetch_site && request.fetch_site != "same-origin" && request.fetch_site != "none") {
    return true;
  }
  return request.origin && !schema::same_name(*request.origin, "http://" + request.host) &&
         !schema::same_name(*request.origin, "https://" + request.host);
}

std::optional<Response> page_file(std::string_view path) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> types{{
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
  }};
  for (const PageFile& file : page_files()) {
    for (const auto& [extension, type] : types) {
      if (file.path == (path == "/" ? "/index.html" : path) && file.path.ends_with(extension)) {
        return Response{200, std::string(file.text), type};
      }
    }
  }
  return std::nullopt;
}

Response health(Monitor& monitor, bool may_see_causes) {
  const std::shared_ptr<const Survey> survey = monitor.latest();
  if (survey->status.is_healthy()) {
    return {200, "ok\n"};
  }
  std::string text = "not healthy\n";
  for (const std::string& trouble : survey->status.troubles()) {
    text += may_see_causes ? trouble + "\n" : "";
  }
  return {503, text};
}

/// The number in `after=N`, or 0.
std::int64_t after_millis(std::string_view query) {
  constexpr std::string_view prefix = "after=";
  std::int64_t millis = 0;
  if (query.starts_with(prefix)) {
    std::from_chars(query.data() + prefix.size(), query.data() + query.size(), millis);
  }
  return millis;
}

} // namespace

Response answer(const Request& request, const HttpConfig& config, const PartContext& context) {
  if (!is_our_host(request.host, config)) {
    return {403, "This host name is not in `host_names` of [http] in tailrace.toml.\n"};
  }
  // The page's files hold no data, so any site may link to them.
  if (auto file = page_file(request.path)) {
    return std::move(*file);
  }
  if (is_from_another_site(request)) {
    return {403, "Another site's page may not call this.\n"};
  }
  const bool has_token = context.tokens.access_of_header(request.authorization) != Access::none;
  if (request.path == "/healthz" && (has_token || config.is_health_public)) {
    return health(context.monitor, has_token);
  }
  if (!has_token) {
    return {401, "Send `Authorization: Bearer TOKEN`, with the token in the root's "
                 "tokens/read-only.\n"};
  }
  if (request.path == "/metrics") {
    return {200, context.monitor.metrics().text(), metrics_type};
  }
  if (request.path == "/api/status") {
    return {200, status_json(context.monitor.latest()->status), json_type};
  }
  if (request.path == "/api/overview") {
    return {200,
            overview_json(*context.monitor.latest(), context.monitor.trend(),
                          after_millis(request.query)),
            json_type};
  }
  return {404, "The paths are /, /healthz, /metrics and /api/status.\n"};
}

} // namespace tailrace::daemon::http
