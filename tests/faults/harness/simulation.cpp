#include "tailrace/tests/faults/harness/simulation.hpp"

#include <fmt/format.h>

#include "tailrace/tests/faults/harness/checks.hpp"
#include "tailrace/tests/faults/harness/producer.hpp"

namespace tailrace::testing {
namespace {

/// A query that has taken its snapshot, and reads it later.
struct SlowQuery {
  SlowQuery(const SimulatedDisk& disk, binlog::Location where, LocationModel model)
      : process(disk), lease(root), location(std::move(where)), expected(std::move(model)),
        state(storage::read_visible_state(root, location)) {}

  SimulatedProcess process;
  io::Root root{process, root_path};
  io::ReaderLease lease;
  binlog::Location location;
  LocationModel expected;
  storage::LocationState state;
};

class Simulation {
public:
  explicit Simulation(const Plan& plan)
      : plan_(plan), random_(plan.seed), disk_(random_.next()), producers_(plan.sources) {}

  const Tally& tally() const { return tally_; }

  void run() {
    for (; tally_.steps < plan_.steps; ++tally_.steps) {
      start_processes();
      attempt([this] { step(); });
      if (violation_) {
        throw Violation(*violation_);
      }
      if (plan_.syncs_after_each_step) {
        disk_.sync_everything();
      }
    }
    settle();
    crash_a_copy();
    for (const auto& [location, expected] : model_.locations) {
      tally_.rows += expected.seen().size();
    }
  }

private:
  void start_processes() {
    for (std::size_t i = 0; i < producers_.size(); ++i) {
      if (!producers_[i] || !producers_[i]->process().is_alive()) {
        producers_[i] =
            std::make_unique<Producer>(disk_, model_, fmt::format("feed-{}", i), random_.next());
        watch(producers_[i]->process(), i == 0 ? plan_.producer_fault : std::nullopt, false);
      }
    }
    if (!daemon_ || !daemon_->process().is_alive()) {
      daemon_ = std::make_unique<Daemon>(disk_);
      watch(daemon_->process(), plan_.daemon_fault, true);
    }
  }

  void watch(SimulatedProcess& process, const std::optional<Fault>& fault, bool is_daemon) {
    if (fault) {
      process.inject(*fault);
    }
    process.before_each([this, is_daemon](Operation operation, const io::Path& path) {
      // The code under test would catch a Violation, so it waits for the end of the step.
      try {
        if (!violation_ && !is_settling_) {
          interleave(operation, path, is_daemon);
        }
      } catch (const std::exception& failure) {
        violation_.emplace(fmt::format("before a call on {}: {}", path.string(), failure.what()));
      }
    });
  }

  void attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error&) {
      ++tally_.failed_steps;
      if (!plan_.has_mishaps && !plan_.daemon_fault && !plan_.producer_fault) {
        throw;
      }
    }
  }

  void step() {
    const std::uint64_t choice = random_.below(100);
    if (choice < 55 || model_.locations.empty()) {
      producer_step();
    } else if (choice < 85) {
      daemon_step();
    } else if (choice < 92) {
      query_step();
    } else if (plan_.has_mishaps) {
      mishap();
    }
  }

  void producer_step() { random_.pick(producers_)->random_step(plan_.max_batch_rows); }

  binlog::Location random_location() {
    const auto chosen = static_cast<std::ptrdiff_t>(random_.below(model_.locations.size()));
    return std::next(model_.locations.begin(), chosen)->first;
  }

  void daemon_step() {
    const binlog::Location where = random_location();
    // Without a scan, it works from a stale list of logs.
    ingest::LocationIngester& location =
        random_.one_in(4) ? daemon_->ingester().location(where) : daemon_->location(where);
    const std::uint64_t choice = random_.below(100);
    if (choice < 60) {
      overlapping(location, Operation::write, [&] { take_turn(location); });
    } else if (choice < 80) {
      overlapping(location, Operation::sync, [&] { location.checkpoint(); });
    } else if (choice < 88) {
      const std::vector<ingest::Obstacle> obstacles = daemon_->catch_up();
      check_visible_rows(disk_, model_);
      if (daemon_->process().is_alive() && obstacles.empty()) {
        check_checkpoint(disk_, model_, where);
      }
    } else if (choice < 94) {
      location.drop_rows(random_.between(0, model_.locations[where].checkpointed_rows()));
    } else if (choice < 97) {
      location.rebuild(/*dry_run=*/false, daemon_->workspace());
    } else {
      location.rest();
    }
  }

  void take_turn(ingest::LocationIngester& location) {
    constexpr std::array<std::uint64_t, 4> budgets{1, 2000, UINT64_MAX, UINT64_MAX};
    location.take_turn(daemon_->workspace(), random_.pick(budgets));
  }

  /// The daemon's threads run a location's turn and its checkpoint at once. Here one runs inside
  /// the other: the checkpoint at a write of the turn, or the turn at a sync of the checkpoint.
  void overlapping(ingest::LocationIngester& location, Operation operation,
                   const std::function<void()>& action) {
    overlap_ = {location.obstacle() ? nullptr : &location, operation};
    action();
    overlap_ = {};
  }

  void query_step() {
    check_visible_rows(disk_, model_);
    if (const auto query = std::move(slow_query_); query && query->process.is_alive()) {
      try {
        if (read_rows(query->root, query->location, query->state, query->expected) !=
            query->expected.seen()) {
          throw Violation("a slow query's answer changed");
        }
      } catch (const Error& error) {
        throw Violation(std::string("a slow query failed: ") + error.what());
      }
    } else {
      const binlog::Location location = random_location();
      slow_query_ = std::make_unique<SlowQuery>(disk_, location, model_.locations[location]);
    }
  }

  void mishap() {
    SimulatedProcess& victim =
        random_.one_in(2) ? daemon_->process() : random_.pick(producers_)->process();
    const std::uint64_t choice = random_.below(100);
    Fault fault{.nth = 1 + random_.below(12), .lasting = random_.one_in(4)};
    if (choice < 10) {
      victim.kill();
    } else if (choice < 25) {
      victim.inject({.kind = FaultKind::kill, .nth = fault.nth});
    } else if (choice < 35) {
      power_loss_countdown_ = static_cast<std::int64_t>(fault.nth);
    } else if (choice < 50) {
      fault.kind = FaultKind::no_space;
      victim.inject(fault);
    } else if (choice < 62) {
      fault.nth *= 1 + random_.below(8);
      victim.inject(fault);
    } else if (choice < 74) {
      victim.inject({.nth = 1 + random_.below(3), .only = [](Operation operation, auto&) {
                       return operation == Operation::sync;
                     }});
    } else if (choice < 82) {
      victim.inject({.kind = FaultKind::zeros, .nth = fault.nth, .only = [](auto, auto& path) {
                       return path.native().contains("/logs/");
                     }});
    } else {
      settle();
    }
  }

  void interleave(Operation operation, const io::Path& path, bool is_daemon) {
    if (changes_disk(operation)) {
      if (plan_.crash_one_in != 0 && random_.one_in(plan_.crash_one_in)) {
        crash_a_copy();
      }
      if (--power_loss_countdown_ == 0) {
        lose_power(disk_, model_);
      }
      if (is_daemon && random_.one_in(20)) {
        check_visible_rows(disk_, model_);
      }
    }
    if (!is_daemon) {
      return;
    }
    if (overlap_.first != nullptr && operation == overlap_.second &&
        path.extension() == ".blocks" && random_.one_in(3)) {
      ingest::LocationIngester& location = *std::exchange(overlap_.first, nullptr);
      operation == Operation::sync ? take_turn(location) : location.checkpoint();
    } else if (random_.one_in(50)) {
      attempt([this] { producer_step(); });
    }
  }

  void crash_a_copy() {
    ++tally_.crash_points;
    // Its own generator, so that the rest of the run is the same whatever the recovery does.
    Random random(random_.next());
    const SimulatedDisk copy = disk_.snapshot(random.next());
    tally_.crashed_recoveries += check_recovery(copy, model_, random);
  }

  /// Clears the faults. The processes that are alive must then go on unaided.
  void settle() {
    is_settling_ = true;
    start_processes();
    const auto clear = [this](SimulatedProcess& process) {
      tally_.was_struck |= process.was_struck();
      process.clear_fault();
    };
    clear(daemon_->process());
    try {
      for (const auto& producer : producers_) {
        clear(producer->process());
        if (random_.one_in(2)) {
          attempt([&] { producer->sync(); }); // may still hear of another process's failed sync
          producer->sync();
        }
      }
      check_catch_up(disk_, model_, *daemon_);
    } catch (const Error& error) {
      throw Violation(std::string("a call failed with no fault in its way: ") + error.what());
    }
    is_settling_ = false;
  }

  Plan plan_;
  Random random_;
  SimulatedDisk disk_;
  Model model_;
  Tally tally_;
  std::vector<std::unique_ptr<Producer>> producers_;
  std::unique_ptr<Daemon> daemon_;
  std::unique_ptr<SlowQuery> slow_query_;
  std::pair<ingest::LocationIngester*, Operation> overlap_;
  std::int64_t power_loss_countdown_ = 0;
  bool is_settling_ = false;
  std::optional<Violation> violation_;
};

} // namespace

Plan Plan::from_seed(std::uint64_t seed, std::uint64_t crash_one_in) {
  // Every tenth run has batches large enough to fill blocks, which makes each check dear.
  const bool is_large = seed % 10 == 9;
  return {.seed = seed,
          .steps = 40 + Random(seed).below(200),
          .sources = 1 + (seed % 3),
          .max_batch_rows = is_large ? 12'000U : 30U,
          .crash_one_in = crash_one_in * (is_large ? 100 : 1)};
}

Tally simulate(const Plan& plan) {
  Simulation simulation(plan);
  try {
    simulation.run();
  } catch (const std::exception& failure) {
    throw Violation(
        fmt::format("seed {}, step {}: {}", plan.seed, simulation.tally().steps, failure.what()));
  }
  return simulation.tally();
}

} // namespace tailrace::testing
