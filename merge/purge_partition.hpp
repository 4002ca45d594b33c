#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/merge/history_lock.hpp"
#include "tailrace/merge/job_options.hpp"

namespace tailrace::merge {

struct PurgeOptions {
  bool dry_run = false;
  /// Also drops the intraday rows that history lacks. They are lost.
  bool drops_unmerged = false;
  /// Also drops the partition's history. Its rows are lost.
  bool drops_history = false;
  /// Drops merged rows from intraday even when verification fails.
  bool skips_verification = false;
};

struct PurgeResult {
  /// Dropped from intraday, and still in history or replaced.
  std::uint64_t merged_rows = 0;
  /// Dropped with `drops_unmerged`, and otherwise left.
  std::uint64_t unmerged_rows = 0;
  std::uint64_t history_rows = 0;
  std::uint64_t history_files = 0;
  /// What verification found. With any, nothing was dropped.
  std::vector<std::string> problems;
};

/// Drops the intraday rows that history holds, once verified, and those that were replaced.
PurgeResult purge_partition(const HistoryLock& lock, const binlog::Partition& partition,
                            const PurgeOptions& purge, const JobOptions& options);

} // namespace tailrace::merge
