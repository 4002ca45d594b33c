#include "tailrace/tests/faults/harness/simulation.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tailrace/tests/faults/harness/events.hpp"

namespace tailrace::testing {
namespace {

/// Strikes the first, second, ... operation of one process in the same run, until none is left.
void sweep(std::optional<Fault> Plan::* process, FaultKind kind, bool lasting) {
  Plan plan{.seed = 2, .steps = 40, .sources = 1, .max_batch_rows = 8, .has_mishaps = false};
  std::uint64_t nth = 0;
  for (bool was_struck = true; was_struck;) {
    plan.*process = Fault{.kind = kind, .nth = ++nth, .lasting = lasting};
    CAPTURE(nth, lasting);
    REQUIRE_NOTHROW(was_struck = simulate(plan).was_struck);
  }
  CHECK(nth > 20);
}

/// Whether some run notices that the daemon or a producer leaves out these syncs, and passes
/// with them.
bool is_noticed(std::optional<Fault> Plan::* process, Operation operation,
                std::string_view path_part, bool is_only_late = false) {
  Plan plan{.has_mishaps = false, .crash_one_in = 5, .syncs_after_each_step = is_only_late};
  plan.*process = Fault{.kind = FaultKind::ignored_sync,
                        .lasting = true,
                        .only = [=](Operation each, const io::Path& path) {
                          return each == operation && path.native().contains(path_part);
                        }};
  try {
    for (; plan.seed < 10; ++plan.seed) {
      simulate(plan);
    }
    return false;
  } catch (const Violation&) {
    plan.*process = std::nullopt;
    REQUIRE_NOTHROW(simulate(plan));
    return true;
  }
}

} // namespace

TEST_CASE("random producers, faults, restarts and queries agree with the model") {
  std::uint64_t rows = 0;
  std::uint64_t failed_steps = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Tally tally = simulate(Plan::from_seed(seed, 100));
    rows += tally.rows;
    failed_steps += tally.failed_steps;
  }
  CHECK(rows > 1000);
  CHECK(failed_steps > 10);
}

TEST_CASE("a seed repeats its run") {
  for (std::uint64_t seed = 30; seed < 33; ++seed) {
    CHECK(simulate(Plan::from_seed(seed, 100)) == simulate(Plan::from_seed(seed, 100)));
  }
}

TEST_CASE("a crash at every write, sync and rename, and again in recovery, is recovered unaided") {
  const Tally tally = simulate({.seed = 1, .steps = 80, .has_mishaps = false, .crash_one_in = 1});
  CHECK(tally.crash_points > 100);
  CHECK(tally.crashed_recoveries > 10);
}

TEST_CASE("ingestion resumes unaided after a full disk at each operation") {
  sweep(&Plan::daemon_fault, FaultKind::no_space, false);
  sweep(&Plan::daemon_fault, FaultKind::no_space, true);
}

TEST_CASE("ingestion resumes unaided after an I/O error at each operation") {
  sweep(&Plan::daemon_fault, FaultKind::io_error, false);
  sweep(&Plan::daemon_fault, FaultKind::io_error, true);
}

TEST_CASE("a producer whose disk fills or fails at each operation drops and doubles nothing") {
  for (const FaultKind kind : {FaultKind::no_space, FaultKind::io_error}) {
    sweep(&Plan::producer_fault, kind, false);
    sweep(&Plan::producer_fault, kind, true);
  }
}

TEST_CASE("the simulation finds the loss when any kind of sync is left out") {
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync, ".blocks"));
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync, "checkpoint"));
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync, "/logs/"));
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync_directory, "/feed-0"));
  CHECK(is_noticed(&Plan::producer_fault, Operation::sync, "/logs/Test"));
  CHECK(is_noticed(&Plan::producer_fault, Operation::sync, "/logs/.Test"));
  CHECK(is_noticed(&Plan::producer_fault, Operation::sync_directory, "/logs"));
}

TEST_CASE("the simulation finds the loss when a checkpoint is synced before its blocks or logs") {
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync, ".blocks", true));
  CHECK(is_noticed(&Plan::daemon_fault, Operation::sync, "/logs/", true));
}

} // namespace tailrace::testing
