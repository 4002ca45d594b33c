#pragma once

// Which local logs may be deleted.

#include "tailrace/daemon/ship/sender.hpp"

namespace tailrace::ship {

/// A producer that starts again follows its last log, so that one is kept this much longer.
inline constexpr std::chrono::days last_log_grace{7};

/// The location's logs, oldest first, that every server has taken in whole and that were last
/// written before the time. No log is among them while the one before it must stay, since it says
/// where that one ends.
std::vector<ingest::FoundLog> deletable_logs(LocalLogs& logs, const binlog::Location& location,
                                             const std::vector<Sender*>& servers,
                                             std::int64_t written_before_nanos);

} // namespace tailrace::ship
