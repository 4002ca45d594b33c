#include "tailrace/tests/faults/harness/checks.hpp"

#include "tailrace/ingest/status.hpp"
#include "tailrace/tests/faults/harness/producer.hpp"

namespace tailrace::testing {
namespace {

/// Runs a check of one location. An Error in it is a Violation too, since no fault is injected.
void check_location(const binlog::Location& location, const std::function<void()>& check) {
  try {
    check();
  } catch (const std::exception& failure) {
    throw Violation(location.text() + ": " + failure.what());
  }
}

void note_damaged_logs(const SimulatedDisk& disk, Model& model) {
  for (const io::Path& log : disk.files(io::Path(root_path) / "logs")) {
    model.may_have_damaged_logs |=
        !log.filename().string().starts_with('.') && disk.has_dropped_bytes(log);
  }
}

void restart_producers(const SimulatedDisk& disk, Model& model, Random& random) {
  for (const auto& [source, sequence] : model.next_sequences) {
    Producer(disk, model, source, random.next())
        .write_durably(static_cast<std::int64_t>(random.below(2)));
  }
}

/// Returns whether the recovery got as far as its crash.
bool crash_recovery(SimulatedDisk& disk, Model& model, Random& random) {
  Daemon daemon(disk);
  daemon.process().inject({.kind = FaultKind::kill, .nth = 1 + random.below(60)});
  try {
    daemon.catch_up();
  } catch (const Error&) {
    // It was killed.
  }
  if (random.one_in(2)) {
    lose_power(disk, model);
  }
  check_visible_rows(disk, model);
  return daemon.process().was_struck();
}

} // namespace

Sequences read_rows(const io::Root& root, const binlog::Location& location,
                    const storage::LocationState& state, const LocationModel& model) {
  if (state.first_row > model.checkpointed_rows()) {
    throw Violation("rows were purged unasked");
  }
  return read_events(root, location, state,
                     {model.seen().data(), model.seen().data() + state.first_row});
}

void check_visible_rows(const SimulatedDisk& disk, Model& model) {
  SimulatedProcess reader(disk);
  const io::Root root(reader, root_path);
  for (const binlog::Location& location : ingest::stored_locations(root, {})) {
    model.locations[location]; // rows that no producer committed must be noticed too
  }
  for (auto& [location, expected] : model.locations) {
    check_location(location, [&] {
      const storage::LocationState state = storage::read_visible_state(root, location);
      expected.observe_visible(read_rows(root, location, state, expected));
    });
  }
}

void check_checkpoint(const SimulatedDisk& disk, Model& model, const binlog::Location& location) {
  SimulatedProcess reader(disk);
  const io::Root root(reader, root_path);
  LocationModel& expected = model.locations[location];
  check_location(location, [&] {
    const storage::LocationState state = storage::read_checkpoint(root, location);
    expected.observe_checkpoint(read_rows(root, location, state, expected));
  });
}

void check_catch_up(const SimulatedDisk& disk, Model& model, Daemon& daemon) {
  const std::vector<ingest::Obstacle> obstacles = daemon.catch_up();
  if (!obstacles.empty() && !model.may_have_damaged_logs) {
    throw Violation(obstacles.front().text());
  }
  check_visible_rows(disk, model);
  for (const auto& [location, expected] : model.locations) {
    if (!std::ranges::contains(obstacles, location, &ingest::Obstacle::location)) {
      check_checkpoint(disk, model, location);
      check_location(location, [&] { expected.expect_complete(); });
    }
  }
  SimulatedProcess reader(disk);
  if (ingest::StatusReader({reader, root_path}).read().is_healthy() ==
      std::ranges::any_of(obstacles, &ingest::Obstacle::is_stuck)) {
    throw Violation("status and the daemon disagree on whether a location is stuck");
  }
}

void lose_power(SimulatedDisk& disk, Model& model) {
  note_damaged_logs(disk, model);
  disk.lose_power();
  model.lose_power();
}

std::uint64_t check_recovery(SimulatedDisk disk, Model model, Random random) {
  if (!random.one_in(4)) {
    lose_power(disk, model);
  }
  check_visible_rows(disk, model);
  std::uint64_t crashes = 0;
  while (random.one_in(3)) {
    crashes += crash_recovery(disk, model, random) ? 1 : 0;
  }
  {
    Daemon daemon(disk);
    if (random.one_in(2)) {
      check_catch_up(disk, model, daemon);
    }
    restart_producers(disk, model, random);
    check_catch_up(disk, model, daemon);
  }
  lose_power(disk, model);
  if (!model.may_have_damaged_logs && !model.locations.empty()) {
    // A checkpoint is never more durable than the log bytes that it counts.
    const auto chosen = static_cast<std::ptrdiff_t>(random.below(model.locations.size()));
    const binlog::Location& location = std::next(model.locations.begin(), chosen)->first;
    Daemon daemon(disk);
    check_location(location, [&] {
      daemon.location(location).rebuild(/*dry_run=*/random.one_in(2), daemon.workspace());
    });
  }
  check_visible_rows(disk, model);
  return crashes;
}

} // namespace tailrace::testing
