#pragma once

#include "tailrace/daemon/part.hpp"

namespace tailrace::daemon {

/// /healthz, /metrics, the status page and its API. All of it only reads.
std::unique_ptr<Part> start_http(const PartContext& context, const Config& config);

} // namespace tailrace::daemon
