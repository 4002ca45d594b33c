#include "tailrace/ingest/status.hpp"

#include "tailrace/ingest/ingester.hpp"
#include "tailrace/ingest/obstacle_file.hpp"
#include "tailrace/ingest/repair.hpp"

namespace tailrace::ingest {
namespace {

constexpr double live_seconds = 10;
constexpr double longest_wait_seconds = 600;
/// An import beside a live producer switches logs twice; only two producers keep doing it.
constexpr std::size_t switches_of_two_writers = 8;

double seconds_since(std::int64_t nanos) {
  return std::max(0.0,
                  (static_cast<double>(binlog::system_nanos()) - static_cast<double>(nanos)) / 1e9);
}

void set_health(LocationStatus& status, Health health, std::string cause, std::string remedy) {
  if (health > status.health) {
    status.health = health;
    status.cause = std::move(cause);
    status.remedy = std::move(remedy);
  }
}

void set_health(LocationStatus& status, const Obstacle& obstacle) {
  set_health(status, obstacle.is_stuck ? Health::stuck : Health::waiting, obstacle.cause,
             obstacle.remedy);
}

/// What the logs hold beyond the ledger. A later kind outranks an earlier one.
enum class Backlog : std::uint8_t { none, open_transaction, frames, overdue_transaction };

/// It looks only so far for the end of the first transaction.
Backlog backlog_from(binlog::FrameReader reader, bool is_watched, LocationStatus& status) {
  const std::uint64_t start = reader.position().offset;
  while (reader.position().offset - start < turn_budget_bytes) {
    const bool is_first = reader.position().offset == start;
    const auto next = reader.next();
    if (std::holds_alternative<binlog::Unfinished>(next)) {
      return is_first ? Backlog::none : Backlog::open_transaction;
    }
    const auto* frame = std::get_if<binlog::Frame>(&next);
    if (frame == nullptr) {
      break;
    }
    const double age_seconds = seconds_since(frame->header.written_nanos);
    status.seconds_behind = std::max(status.seconds_behind, age_seconds);
    if (!frame->header.leaves_open()) {
      return is_watched && age_seconds > longest_wait_seconds ? Backlog::overdue_transaction
                                                              : Backlog::frames;
    }
  }
  return Backlog::frames;
}

Backlog measure_lag(io::FileSystem& fs, const std::vector<PendingLog>& pending,
                    LocationStatus& status) {
  Backlog backlog = Backlog::none;
  io::ByteBuffer buffer;
  for (const PendingLog& log : pending) {
    const auto file =
        log.copies.empty() ? nullptr : binlog::try_open_log(fs, log.copies.front()->path);
    if (!file) {
      continue;
    }
    const FoundLog& copy = *log.copies.front();
    const binlog::LogPosition position = log.progress ? log.progress->to : copy.start;
    const std::uint64_t end = log.successor != nullptr ? log.successor->previous_end : file->size();
    if (end <= position.offset ||
        (log.progress && end == position.offset + log.progress->voided_bytes)) {
      continue;
    }
    status.bytes_behind += end - position.offset;
    // A log that was delivered a moment ago is not overdue, however old its rows are.
    const bool is_watched = log.progress || seconds_since(copy.info.changed_nanos) > live_seconds;
    backlog =
        std::max(backlog, backlog_from({*file, log.id, position, buffer}, is_watched, status));
  }
  return backlog;
}

std::vector<std::string> notes_on(const storage::LocationState& state) {
  std::vector<std::string> notes;
  std::map<binlog::LogId, std::size_t> resumptions;
  std::size_t busy_logs = 0;
  for (const storage::LedgerEntry& entry : state.ledger) {
    if (entry.is_skipped) {
      notes.push_back(describe_skip(entry));
    } else if (entry.voided_bytes > 0) {
      notes.push_back(describe_void(entry));
    }
    const bool is_switch = &entry != state.ledger.data() && (&entry - 1)->log != entry.log;
    busy_logs += is_switch && ++resumptions[entry.log] == switches_of_two_writers / 2 ? 1 : 0;
  }
  if (busy_logs > 1) {
    notes.emplace_back("two writers seem to share this source name, so their rows are interleaved");
  }
  return notes;
}

struct Circumstances {
  bool is_ingesting = false;
  bool has_unrecorded_trouble = false;
};

void examine(const io::Root& root, const LocationLogs& logs, Circumstances now,
             LocationStatus& status) {
  if (const auto recorded = read_obstacle(root, status.location)) {
    Obstacle obstacle = recorded->obstacle;
    obstacle.is_stuck =
        obstacle.is_stuck || seconds_since(recorded->since_nanos) > longest_wait_seconds;
    set_health(status, obstacle);
  }
  const storage::LocationState state = storage::read_visible_state(root, status.location);
  status.rows = state.end_row;
  status.purged_rows = state.first_row;
  status.updated_nanos = state.updated_nanos;
  status.notes = notes_on(state);
  const Backlog backlog = measure_lag(root.fs(), pending_logs(state, logs), status);
  const bool has_frames = backlog != Backlog::none;
  const storage::LocationState durable = storage::read_checkpoint(root, status.location);
  status.durable_rows = std::min(durable.end_row, state.end_row);
  status.durable_updated_nanos = durable.updated_nanos;
  storage::check_extent_sizes(root, status.location, state);
  for (const UnreadableLog& log : logs.unreadable) {
    set_health(status, obstacle_from(status.location, log));
  }

  const bool is_recent = seconds_since(state.updated_nanos) < live_seconds;
  if (now.has_unrecorded_trouble && (has_frames || status.durable_rows < status.rows)) {
    set_health(status, Health::stuck,
               "the daemon cannot write to the root, as when the disk is full",
               "see the daemon's log; it goes on by itself once it can");
  } else if (backlog == Backlog::open_transaction &&
             (!now.is_ingesting || (!is_recent && status.seconds_behind > live_seconds))) {
    set_health(status, Health::waiting, "its log ends in a transaction that is not committed",
               "if its producer has died, starting it again voids that transaction");
  } else if (backlog == Backlog::overdue_transaction && now.is_ingesting &&
             seconds_since(state.updated_nanos) > longest_wait_seconds) {
    set_health(status, Health::stuck, "a whole transaction has waited for ten minutes",
               "see the daemon's log, and restart it if it has stopped working");
  } else if (has_frames && !now.is_ingesting) {
    set_health(status, Health::waiting, "its logs have more, and no daemon is running",
               "run `tailrace serve` or `tailrace ingest`");
  } else if (has_frames && !is_recent && status.seconds_behind > live_seconds) {
    set_health(status, Health::waiting, "no whole transaction has been taken in for ten seconds",
               "if its producer is not in a long transaction, see the daemon's log");
  } else if (now.is_ingesting && (has_frames || is_recent)) {
    set_health(status, Health::live, "", "");
  }
}

} // namespace

std::string_view health_name(Health health) {
  constexpr std::array<std::string_view, 4> names{"idle", "live", "waiting", "stuck"};
  return names.at(static_cast<std::size_t>(health));
}

bool Status::is_healthy() const {
  return problems.empty() &&
         !std::ranges::contains(locations, Health::stuck, &LocationStatus::health);
}

StatusReader::StatusReader(const io::Root& root)
    : root_(root), catalog_(std::make_unique<LogCatalog>(root.fs(), std::vector{root.logs()})) {}
StatusReader::~StatusReader() = default;

Status StatusReader::read(const Scope& scope) {
  const io::ReaderLease lease(root_);
  Status status{.is_daemon_running = io::Lock::is_held(root_, daemon_lock)};
  const Circumstances now{io::Lock::is_held(root_, ingest_lock),
                          io::Lock::is_held(root_, unrecorded_trouble_lock)};
  if (const auto failure = catalog_->scan().failure) {
    status.problems.emplace_back(failure->what());
  }
  status.warnings = catalog_->warnings();
  std::set<binlog::Location> locations(std::from_range, stored_locations(root_, scope));
  locations.insert_range(catalog_->locations());
  for (const binlog::Location& location : locations) {
    if (!scope.contains(location)) {
      continue;
    }
    LocationStatus& each = status.locations.emplace_back(location);
    try {
      examine(root_, *catalog_->logs_of(location), now, each);
    } catch (const Error& error) {
      set_health(each, obstacle_from(location, error));
    }
  }
  return status;
}

} // namespace tailrace::ingest
