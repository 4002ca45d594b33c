#pragma once

// docs/monitoring.md lists these metrics.

#include "tailrace/daemon/runtime/metrics.hpp"
#include "tailrace/daemon/survey.hpp"

namespace tailrace::daemon {

void add_root_metrics(const Survey& survey, Metrics& metrics);
void add_process_metrics(std::int64_t started_nanos, Metrics& metrics);

} // namespace tailrace::daemon
