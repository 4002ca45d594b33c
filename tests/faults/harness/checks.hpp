#pragma once

// Comparing a disk with the model, from a process of its own. Each throws a Violation.

#include "tailrace/tests/faults/harness/daemon.hpp"
#include "tailrace/tests/faults/harness/model.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {

/// The rows of a state, with those that were purged taken from the model.
Sequences read_rows(const io::Root& root, const binlog::Location& location,
                    const storage::LocationState& state, const LocationModel& model);

/// Reads every location as a query would.
void check_visible_rows(const SimulatedDisk& disk, Model& model);
/// For a location whose checkpoint has just succeeded.
void check_checkpoint(const SimulatedDisk& disk, Model& model, const binlog::Location& location);
/// With no fault in its way, the daemon must take in every promised row, and `status` must agree.
void check_catch_up(const SimulatedDisk& disk, Model& model, Daemon& daemon);

void lose_power(SimulatedDisk& disk, Model& model);

/// Every process has just died. Perhaps cuts the power, restarts the producers and crashes the
/// recovery too; then all must be there, must survive another power loss, and must be in the logs.
/// Returns how many recoveries it crashed.
std::uint64_t check_recovery(SimulatedDisk disk, Model model, Random random);

} // namespace tailrace::testing
