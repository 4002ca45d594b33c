#pragma once

// The jobs that commands and the daemon run over a table's partitions. Each is safe to interrupt
// and to run again. A partition that fails is reported, and the others go on.

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/merge/merge_partition.hpp"
#include "tailrace/merge/purge_partition.hpp"
#include "tailrace/merge/selection.hpp"

namespace tailrace::merge {

struct Problem {
  binlog::Partition partition;
  std::string text;
};

struct JobReport {
  /// The partitions that had work to be done, and their rows.
  std::vector<binlog::Partition> partitions;
  std::uint64_t rows = 0;
  std::vector<Problem> problems;
};

/// Takes in what the logs hold first. A location that is stuck is a problem, but the rows that it
/// has are merged.
JobReport merge_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                      MergeMode mode, const JobOptions& options);

/// Checks both tiers, and changes nothing.
JobReport verify_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                       const JobOptions& options);

JobReport purge_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                      const PurgeOptions& purge, const JobOptions& options);

/// `1 row`, `2 rows`.
std::string counted(std::uint64_t count, const std::string& noun);

} // namespace tailrace::merge
