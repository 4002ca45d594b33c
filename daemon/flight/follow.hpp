#pragma once

#include <cstdio>

#include "tailrace/daemon/flight/connection.hpp"
#include "tailrace/daemon/flight/messages.hpp"

namespace tailrace::flight {

struct FollowOptions {
  ServerChoice server;
  SubscriptionRequest request;
  /// csv or json.
  query::Format format = query::Format::csv;
  /// Where the resume token is read from, if it is there, and kept.
  std::optional<std::string> resume_file;
};

/// Writes a table's rows as they arrive, until SIGINT or SIGTERM. Once it has been connected, it
/// outlasts restarts of the daemon. Call it before the process starts any thread.
void follow(const io::Root& root, FollowOptions options, std::FILE* output);

} // namespace tailrace::flight
