#include "tailrace/ingest/scheduler.hpp"

#include "tailrace/io/parallel.hpp"

namespace tailrace::ingest {
namespace {

using namespace std::chrono_literals;

/// Each has buffers of some megabytes, and this many keep ingestion under 256 MiB.
constexpr std::size_t max_default_threads = 16;
/// They mostly wait, and syncs that wait together share one journal commit.
constexpr std::size_t checkpoint_threads = 32;
/// A backlog is written back as it goes, so that the disk works while the cores do. It is synced
/// far less often, since a sync holds the disk's other work up.
constexpr std::uint64_t writeback_after_bytes = 64 << 20;
constexpr std::uint64_t checkpoint_after_bytes = 1 << 30;
constexpr auto rest_after = 10min;
constexpr auto longest_retry_pause = 8s;

std::size_t thread_count(const SchedulerOptions& options) {
  return options.threads != 0 ? options.threads : std::min(io::usable_cores(), max_default_threads);
}

} // namespace

Scheduler::Scheduler(Ingester& ingester, SchedulerOptions options)
    : ingester_(&ingester), options_(std::move(options)), workspaces_(thread_count(options_)),
      checkpoints_(checkpoint_threads,
                   [](LocationIngester& location, std::size_t) {
                     location.checkpoint();
                     return false;
                   }),
      writebacks_(1,
                  [](LocationIngester& location, std::size_t) {
                    location.start_writeback();
                    return false;
                  }),
      turns_(workspaces_.size(), [this](LocationIngester& location, std::size_t thread) {
        return take_turn(location, workspaces_[thread]);
      }) {}

bool Scheduler::take_turn(LocationIngester& location, Workspace& workspace) {
  const LocationIngester::Turn turn = location.take_turn(workspace, turn_budget_bytes);
  if (turn.rows > 0) {
    if (options_.on_rows) {
      options_.on_rows(location.location(), turn.rows);
    }
    const std::scoped_lock lock(mutex_);
    Record& record = records_[&location];
    record.rows += turn.rows;
    record.last_rows = Clock::now();
  }
  if (turn.rows > 0 && location.unsynced_bytes() >= checkpoint_after_bytes &&
      !checkpoints_.has(location)) {
    location.end_segment();
    checkpoints_.push(location);
  } else if (turn.rows > 0 && location.unwritten_bytes() >= writeback_after_bytes &&
             !writebacks_.has(location)) {
    location.end_segment();
    writebacks_.push(location);
  }
  return turn.has_more;
}

void Scheduler::wake(const std::vector<LocationIngester*>& locations) {
  for (LocationIngester* location : locations) {
    turns_.push(*location);
  }
}

void Scheduler::tick() {
  const auto now = Clock::now();
  for (LocationIngester* location : ingester_->known_locations()) {
    const bool has_obstacle = location->obstacle().has_value();
    const bool needs_checkpoint = location->needs_checkpoint();
    const std::scoped_lock lock(mutex_);
    Record& record = records_[location];
    const bool retries = has_obstacle && now >= record.next_retry;
    if (retries) {
      record.next_retry = now + record.retry_pause;
      record.retry_pause =
          std::min<Clock::duration>((record.retry_pause * 2) + 500ms, longest_retry_pause);
      turns_.push(*location);
    } else if (!has_obstacle) {
      record.retry_pause = {};
    }
    if (retries ||
        (needs_checkpoint && now - record.last_checkpoint >= options_.checkpoint_interval)) {
      record.last_checkpoint = now;
      checkpoints_.push(*location);
    }
    if (now - record.last_rows > rest_after) {
      location->rest();
    }
  }
}

std::uint64_t Scheduler::rows_of(const std::vector<LocationIngester*>& locations) {
  const std::scoped_lock lock(mutex_);
  std::uint64_t rows = 0;
  for (LocationIngester* location : locations) {
    rows += records_[location].rows;
  }
  return rows;
}

CatchUpReport Scheduler::catch_up(const Scope& scope) {
  const auto start = Clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  const std::vector<LocationIngester*> locations = ingester_->find(scope);
  const std::uint64_t rows_before = rows_of(locations);
  const bool is_visible = turns_.run(locations);
  const double visible_seconds = seconds();
  if (!is_visible || !checkpoints_.run(locations)) {
    throw Stopping();
  }
  return {rows_of(locations) - rows_before, obstacles_of(locations), visible_seconds, seconds()};
}

std::vector<Obstacle> Scheduler::stop() {
  turns_.stop();
  writebacks_.stop();
  std::vector<LocationIngester*> locations = ingester_->known_locations();
  std::erase_if(locations,
                [](const LocationIngester* location) { return !location->needs_checkpoint(); });
  checkpoints_.run(locations);
  checkpoints_.stop();
  std::erase_if(locations,
                [](const LocationIngester* location) { return !location->needs_checkpoint(); });
  return obstacles_of(locations);
}

} // namespace tailrace::ingest
