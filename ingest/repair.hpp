#pragma once

// The two ways out of damage: giving up part of a log, and making stored rows again from logs.

#include <string>
#include <utility>

#include "tailrace/ingest/log_follower.hpp"

namespace tailrace::ingest {

/// What must be given up to get past the blockage, and the ledger entry that does it. Throws
/// unless `log` is the file that the blockage names.
std::pair<SkipReport, storage::LedgerEntry> plan_skip(const storage::LocationStore& store,
                                                      const LocationLogs& found,
                                                      const std::optional<Blockage>& blockage,
                                                      const io::Path& log);

/// Reads the logs again as the ledger says they were read, into new files, and publishes the result
/// in one step. Every row keeps its number. Throws, having changed nothing, when a log is missing.
RebuildReport rebuild_from_logs(storage::LocationStore& store, const LocationLogs& found,
                                listeners::ListenerSource& listeners, Workspace& workspace,
                                bool dry_run);

std::string describe_skip(const storage::LedgerEntry& entry);
std::string describe_void(const storage::LedgerEntry& entry);

} // namespace tailrace::ingest
