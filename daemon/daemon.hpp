#pragma once

#include "tailrace/io/root.hpp"

namespace tailrace::daemon {

struct ServeOptions {
  /// False overrides tailrace.toml.
  bool may_use_inotify = true;
};

/// Serves the root until SIGTERM or SIGINT, logging to standard error, and returns the exit status.
/// Call it before the process has other threads.
int serve(const io::Root& root, const ServeOptions& options);

} // namespace tailrace::daemon
