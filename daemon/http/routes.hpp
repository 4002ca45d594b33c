#pragma once

#include "tailrace/daemon/http/exchange.hpp"
#include "tailrace/daemon/part.hpp"

namespace tailrace::daemon::http {

/// Checks the request's host, origin and token, and answers it. docs/monitoring.md lists the paths.
Response answer(const Request& request, const HttpConfig& config, const PartContext& context);

} // namespace tailrace::daemon::http
