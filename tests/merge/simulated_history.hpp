#pragma once

// One table on a simulated disk, and history's jobs as short calls. Each row has its own id.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tailrace/merge/corrections.hpp"
#include "tailrace/merge/jobs.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::testing {

/// The ids of each day's rows, in row order.
using Ids = std::map<std::string, std::vector<std::int64_t>>;

inline const std::string first_day = "2024-01-01";
inline const std::string second_day = "2024-01-02";

/// A process that works on the table. A job that reports a problem throws it.
class HistoryProcess {
public:
  /// Deploys the table to an empty disk, durably.
  static void deploy(SimulatedDisk& disk);
  explicit HistoryProcess(const SimulatedDisk& disk) : process(disk), root(process, "/data") {}

  static const schema::Table& table();
  /// Ten rows for each of the days, with ids from `first_id`.
  merge::Import import(std::int64_t first_id, const std::vector<std::string>& days) const;

  void append(const std::string& source, std::int64_t first_id,
              const std::vector<std::string>& days) const;
  void merge(merge::MergeMode mode = merge::MergeMode::add) const;
  void purge(const merge::PurgeOptions& options = {}) const;
  void verify() const;
  /// Compresses finished logs, or deletes those that may go.
  void keep_logs(bool deletes) const;
  /// Does nothing when the rows were side-filled before.
  void side_fill(std::int64_t first_id, const std::vector<std::string>& days) const;
  void replace(const merge::Replace& replace, std::int64_t first_id) const;
  /// Reads both tiers through one snapshot, as a query does.
  Ids read() const;

  SimulatedProcess process;
  io::Root root;
};

} // namespace tailrace::testing
