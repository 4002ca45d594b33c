#pragma once

// Producers, a daemon and readers take random steps on one simulated disk, also in the middle of
// each other's, and everything that a reader finds is compared with the model.

#include <cstdint>
#include <optional>

#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::testing {

struct Plan {
  std::uint64_t seed = 0;
  std::size_t steps = 100;
  std::size_t sources = 2;
  std::size_t max_batch_rows = 30;
  /// Kills, power losses and failing operations at random.
  bool has_mishaps = true;
  /// How rarely a change to the disk is a crash point: a copy of the disk crashes just before it,
  /// and must recover. 0 leaves only the one at the end.
  std::uint64_t crash_one_in = 0;
  /// Each such process starts with its fault, which is cleared for the last checks.
  std::optional<Fault> daemon_fault;
  std::optional<Fault> producer_fault;
  /// With ignored syncs, this turns leaving them out into making them too late.
  bool syncs_after_each_step = false;

  /// A varied plan, for a run of many seeds.
  static Plan from_seed(std::uint64_t seed, std::uint64_t crash_one_in);
};

struct Tally {
  std::uint64_t steps = 0;
  std::uint64_t crash_points = 0;
  std::uint64_t crashed_recoveries = 0;
  std::uint64_t failed_steps = 0;
  std::uint64_t rows = 0; ///< in the table at the end
  /// Whether a fault of the plan struck.
  bool was_struck = false;

  friend bool operator==(const Tally&, const Tally&) = default;
};

/// Throws a Violation that names the seed and step. The same plan gives the same run.
Tally simulate(const Plan& plan);

} // namespace tailrace::testing
