#pragma once

#include "tailrace/daemon/monitor.hpp"

namespace tailrace::daemon::http {

/// What the page shows, with each list cut to a length that a page can show, and the part of the
/// trend after that time. Only the page reads it, so its form is free to change.
std::string overview_json(const Survey& survey, const std::vector<TrendPoint>& trend,
                          std::int64_t after_millis);

} // namespace tailrace::daemon::http
