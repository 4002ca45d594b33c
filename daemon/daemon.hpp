#pragma once

#include "tailrace/ingest/service.hpp"

namespace tailrace::daemon {

/// Serves the root until SIGTERM or SIGINT, logging to standard error, and returns the exit status.
/// Call it before the process has other threads.
int serve(const io::Root& root, ingest::ServiceOptions options);

} // namespace tailrace::daemon
