#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/merge/job_options.hpp"
#include "tailrace/storage/history/snapshot.hpp"

namespace tailrace::merge {

struct Verdict {
  std::uint64_t history_rows = 0;
  /// Those of them that intraday still has, and that were compared with it.
  std::uint64_t compared_rows = 0;
  /// One sentence each.
  std::vector<std::string> problems;
};

/// Checks the files' bytes, that they hold each source's rows as the manifest says, that their
/// contents are those of the intraday rows, and the schema's Validator rules. Throws when something
/// cannot be read at all.
Verdict verify_history(const storage::TableSnapshot& table,
                       const storage::PartitionSnapshot& partition, const JobOptions& options);

/// Checks every intraday block's checksums, and the partition index against the rows.
std::vector<std::string> verify_intraday(const storage::TableSnapshot& table,
                                         const storage::PartitionSnapshot& partition,
                                         const JobOptions& options);

} // namespace tailrace::merge
