#pragma once

// One exchange with a server: ask where some logs stand, send what it lacks, and wait until that is
// durable there. Nothing more is read meanwhile, which is all the back-pressure that is needed.

#include <span>

#include "tailrace/daemon/ship/destination.hpp"
#include "tailrace/daemon/ship/local_logs.hpp"

namespace tailrace::ship {

/// What a sender knows of one log on one server.
struct Progress {
  /// The last that was not a refusal.
  std::optional<Receipt> receipt;
  /// Otherwise the server is asked before anything is sent.
  bool is_current = false;
  /// The log is over, and the server has all of it durably.
  bool is_complete = false;
  std::string problem;
};

using LocationProgress = std::map<binlog::LogId, Progress>;

/// One location's part in a round.
struct Turn {
  binlog::Location location;
  LocationProgress progress;
  /// It should have another turn at once, or after a pause.
  bool has_more = false;
  bool should_pause = false;
};

/// Sends about `budget_bytes`, shared among the turns. Throws only what the destination throws.
void run_round(LocalLogs& logs, Destination& destination, std::span<Turn> turns,
               std::uint64_t budget_bytes);

} // namespace tailrace::ship
