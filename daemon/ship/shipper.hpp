#pragma once

// The program `tailrace-ship`.

#include "tailrace/io/file_system.hpp"

namespace tailrace::ship {

struct ShipperOptions {
  io::Path configuration;
  /// Ships what the logs hold now, and ends.
  bool once = false;
  /// Says which logs it would delete, and deletes none.
  bool dry_run = false;
};

/// Ships until SIGTERM or SIGINT, logging to standard error, and returns the exit status. SIGHUP
/// reads the configuration again. Call it before the process has other threads.
int run_shipper(const ShipperOptions& options);

/// The servers, and where each location in the log folder would go. It connects to nothing.
std::string describe_routes(const io::Path& configuration);

} // namespace tailrace::ship
