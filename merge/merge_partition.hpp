#pragma once

// Moving one partition's rows into history, in one atomic step.

#include <cstdint>
#include <optional>
#include <string>

#include "tailrace/merge/history_lock.hpp"
#include "tailrace/merge/job_options.hpp"

namespace tailrace::merge {

enum class MergeMode : std::uint8_t {
  /// Adds files for the rows that history lacks, and rewrites only files with replaced rows.
  add,
  /// Rewrites all as writable partitions, when there are late or side-filled rows.
  fold,
  /// The same, and also when a file was written under an older schema.
  refresh,
  /// The same, always.
  rewrite,
};

struct MergeResult {
  std::uint64_t new_rows = 0;       ///< that came from intraday
  std::uint64_t rewritten_rows = 0; ///< that were in history already
  std::uint64_t files_written = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t files_removed = 0;

  bool has_changed() const { return files_written + files_removed > 0; }
};

/// Merges the durable rows; call `ingest::catch_up` first to make that all of them. With
/// `only_source`, which goes with `add`, the others' rows stay where they are. It leaves the
/// locations table stale.
MergeResult merge_partition(const HistoryLock& lock, const binlog::Partition& partition,
                            MergeMode mode, const JobOptions& options,
                            const std::optional<std::string>& only_source = {});

} // namespace tailrace::merge
