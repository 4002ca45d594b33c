#pragma once

// How a request reaches the daemon: as a file in `<root>/requests`, answered by another. So
// whoever may write to the root may ask, and nobody else.

#include <cstdint>
#include <functional>
#include <optional>

#include "tailrace/ingest/requests.hpp"

namespace tailrace::ingest {

class Scheduler;

struct Request {
  enum class Kind : std::uint8_t { catch_up, drop_rows, skip, rebuild };

  Kind kind = Kind::catch_up;
  /// One location, for `drop_rows` and `skip`.
  Scope scope;
  std::uint64_t end_row = 0;
  std::string log;
  bool dry_run = false;
};

struct Reply {
  CatchUpReport catch_up;
  SkipReport skip;
  std::vector<RebuildReport> rebuilt;
};

io::Path requests_directory(const io::Root& root);

/// Does what a request asks.
Reply carry_out(const Request& request, Scheduler& scheduler);

/// Gets a request carried out: here, if the ingest lock is or becomes free, or else by the daemon.
Reply submit(const io::Root& root, const Request& request, const Report& report = {});

/// Answers the requests that are waiting, and clears away those whose askers are gone.
void answer_requests(const io::Root& root, Scheduler& scheduler);

} // namespace tailrace::ingest
