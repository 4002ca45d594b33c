#pragma once

// Compressing the logs that are finished, and deleting those that are no longer needed.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/merge/job_options.hpp"
#include "tailrace/merge/selection.hpp"

namespace tailrace::merge {

struct LogUpkeep {
  bool compresses = true;
  /// How long after its last change a log is kept, if all its rows are in history. Without it, for
  /// ever.
  std::optional<std::chrono::seconds> retention;
  bool dry_run = false;
};

struct LogReport {
  std::uint64_t compressed = 0;
  std::uint64_t deleted = 0;
  std::vector<std::string> problems;
};

/// Looks after the table's logs under the root's `logs/` that belong to a partition in the
/// selection's range. It touches only a log that the durable ledger has read to its end.
LogReport keep_logs(const io::Root& root, const schema::Table& table, const Selection& selection,
                    const LogUpkeep& upkeep, const JobOptions& options);

} // namespace tailrace::merge
