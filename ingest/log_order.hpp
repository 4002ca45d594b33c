#pragma once

// Which logs of a location are still to be read, and in what order.

#include <optional>
#include <vector>

#include "tailrace/ingest/log_catalog.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::ingest {

/// It points into the LocationLogs that it was made from.
struct PendingLog {
  binlog::LogId id;
  /// The files that hold it, best first. Empty for a log that only its successor tells of.
  std::vector<const FoundLog*> copies;
  /// Its last ledger entry.
  std::optional<storage::LedgerEntry> progress;
  /// The log that follows it, and says where it ends.
  const FoundLog* successor = nullptr;
  /// Whether the log that it follows has yet to be read to its end.
  bool must_wait = false;
};

/// Logs that were begun come first, the latest first; then the others, oldest first.
std::vector<PendingLog> pending_logs(const storage::LocationState& state,
                                     const LocationLogs& found);

/// The files that hold a log: plain before compressed, and longer before shorter.
std::vector<const FoundLog*> copies_of(const binlog::LogId& id, const LocationLogs& found);

/// The log's last ledger entry, or null.
const storage::LedgerEntry* last_entry_of(const storage::LocationState& state,
                                          const binlog::LogId& id);

/// What a ledger entry keeps of a frame, to know it again.
std::uint64_t frame_fingerprint(const binlog::FrameHeader& header);

enum class ReadPart : std::uint8_t { intact, cut_short, rewritten };

/// Whether a file still has the last frame that was read from its log.
ReadPart check_read_part(const io::File& file, const storage::LedgerEntry& progress);

} // namespace tailrace::ingest
