#include "tailrace/ingest/location_ingester.hpp"

#include <fmt/format.h>

#include "tailrace/ingest/obstacle_file.hpp"
#include "tailrace/ingest/repair.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::ingest {
namespace {

std::optional<Obstacle> worse_of(const std::optional<Obstacle>& a,
                                 const std::optional<Obstacle>& b) {
  return a && (a->is_stuck || !b || !b->is_stuck) ? a : b;
}

} // namespace

std::optional<Obstacle> LocationIngester::obstacle() const {
  const std::scoped_lock lock(mutex_);
  return worse_of(turn_obstacle_, checkpoint_obstacle_);
}

storage::LocationStore* LocationIngester::opened_store() const {
  const std::scoped_lock lock(mutex_);
  return store_.get();
}

storage::LocationStore& LocationIngester::store() {
  if (opened_store() == nullptr) {
    auto opened = std::make_unique<storage::LocationStore>(context_->root, location_);
    follower_.emplace(*opened, *context_->catalog, *context_->listeners);
    const std::scoped_lock lock(mutex_);
    store_ = std::move(opened);
  }
  return *store_;
}

bool LocationIngester::needs_checkpoint() const {
  const storage::LocationStore* store = opened_store();
  return store != nullptr && (store->needs_checkpoint() || store->has_garbage());
}

void LocationIngester::require_undamaged() {
  if (store().rewind_if_lost()) {
    follower_->reset();
  }
  if (const auto damage = store().damage()) {
    throw Error(*damage);
  }
}

LocationIngester::Turn LocationIngester::take_turn(Workspace& workspace,
                                                   std::uint64_t budget_bytes) {
  const std::scoped_lock turn(turn_mutex_);
  Turn result;
  std::optional<Obstacle> obstacle;
  storage::LocationStore::State before;
  try {
    require_undamaged();
    before = store().published();
    const LogFollower::Turn taken = follower_->take_turn(workspace, budget_bytes);
    unsynced_bytes_ += taken.log_bytes;
    unwritten_bytes_ += taken.log_bytes;
    result.has_more = taken.has_more;
    obstacle = worse_of(taken.blockage.transform([](const Blockage& it) { return it.obstacle; }),
                        check_other_files());
  } catch (const std::exception& failure) {
    if (follower_) {
      follower_->reset();
    }
    obstacle = obstacle_from(location_, failure);
  }
  if (before) {
    const auto after = store().published();
    result.rows = after->end_row - before->end_row;
    report_voids(*before, *after);
  }
  set_obstacle(turn_obstacle_, std::move(obstacle));
  return result;
}

// Files that hold no row up, and that somebody should still look at.
std::optional<Obstacle> LocationIngester::check_other_files() {
  const auto found = context_->catalog->logs_of(location_);
  if (found == checked_listing_) {
    return std::nullopt;
  }
  const auto state = store().published();
  if (!checked_listing_) {
    storage::check_extent_sizes(context_->root, location_, *state);
  }
  std::optional<Obstacle> obstacle;
  for (const UnreadableLog& log : found->unreadable) {
    obstacle = worse_of(obstacle, obstacle_from(location_, log));
  }
  for (const FoundLog& log : found->logs) {
    const std::pair key(log.path.string(), log.info.changed_nanos);
    const storage::LedgerEntry* entry =
        checked_logs_.contains(key) ? nullptr : last_entry_of(*state, log.id);
    if (entry == nullptr || !entry->is_final || log.is_compressed) {
      continue;
    }
    const auto file = context_->root.fs().try_open(log.path, io::OpenMode::read);
    const auto header = file ? binlog::read_header(*file) : binlog::Unfinished{};
    const auto* opened = std::get_if<binlog::OpenedLog>(&header);
    if (opened == nullptr || opened->header.id != log.id) {
      continue; // replaced since the last scan
    }
    const ReadPart part = check_read_part(*file, *entry);
    if (part == ReadPart::intact) {
      checked_logs_.insert(key);
    } else if (part == ReadPart::rewritten || copies_of(log.id, *found).size() == 1) {
      // One that is cut short may be a second delivery on its way.
      obstacle = worse_of(
          obstacle,
          Obstacle{
              location_, part == ReadPart::rewritten,
              fmt::format("{} at offset {}: the log was {} after it was read", log.path.string(),
                          entry->last_frame_offset,
                          part == ReadPart::cut_short ? "truncated" : "rewritten"),
              "its rows are safe in the table; restore the log, or move it out of the log folder"});
    }
  }
  checked_listing_ = obstacle ? nullptr : found;
  return obstacle;
}

void LocationIngester::report_voids(const storage::LocationState& before,
                                    const storage::LocationState& after) const {
  for (std::size_t i = before.ledger.empty() ? 0 : before.ledger.size() - 1;
       i < after.ledger.size(); ++i) {
    const storage::LedgerEntry& entry = after.ledger[i];
    if (entry.voided_bytes > 0 &&
        (i >= before.ledger.size() || before.ledger[i].voided_bytes == 0)) {
      context_->report(Severity::notice, location_.text() + ": " + describe_void(entry));
    }
  }
}

void LocationIngester::end_segment() {
  const std::scoped_lock turn(turn_mutex_);
  unwritten_bytes_ = 0;
  if (follower_) {
    ended_rows_ = follower_->end_segment();
  }
}

void LocationIngester::start_writeback() {
  const storage::LocationStore* store = opened_store();
  if (store == nullptr) {
    return;
  }
  const std::uint64_t end_row = ended_rows_;
  const std::uint64_t first_row =
      std::max(hinted_rows_.exchange(end_row), store->durable()->end_row);
  const auto state = store->published();
  try {
    for (const storage::Extent& segment : state->segments) {
      if (segment.first_row < end_row && segment.first_row + segment.rows > first_row) {
        context_->root.fs()
            .open(storage::extent_path(store->directory(), segment), io::OpenMode::read)
            ->start_writeback(0, segment.size_bytes);
      }
    }
  } catch (const Error&) {
    // A fault that matters comes up again in the checkpoint, which reports it.
  }
}

void LocationIngester::checkpoint() {
  std::optional<Obstacle> obstacle;
  try {
    checkpoint_or_throw();
  } catch (const std::exception& failure) {
    obstacle = obstacle_from(location_, failure);
  }
  set_obstacle(checkpoint_obstacle_, std::move(obstacle));
}

void LocationIngester::checkpoint_or_throw() {
  if (storage::LocationStore* store = opened_store()) {
    unsynced_bytes_ = 0;
    unwritten_bytes_ = 0;
    store->checkpoint([this](const auto& from, const auto& to) { sync_logs(from, to); });
    store->collect_garbage();
  }
}

void LocationIngester::sync_logs(const storage::LocationState& from,
                                 const storage::LocationState& to) {
  io::FileSystem& fs = context_->root.fs();
  auto found = context_->catalog->logs_of(location_);
  std::optional<LogCatalog::Changes> second_look;
  for (std::size_t i = 0; i < to.ledger.size(); ++i) {
    const storage::LedgerEntry& entry = to.ledger[i];
    const bool is_known = i < from.ledger.size() && from.ledger[i].log == entry.log;
    const binlog::LogPosition synced = is_known ? from.ledger[i].to : entry.from;
    const auto sync = [&](const io::Path& path) {
      const auto file = fs.try_open(path, io::OpenMode::read);
      if (file) {
        log_syncs_[path].sync(fs, *file, entry.log, synced);
        log_syncs_.erase(path);
      }
      if (file && !is_known) {
        fs.sync_directory(path.parent_path());
      }
      return file != nullptr;
    };
    const auto sync_copies = [&] {
      const auto copies = copies_of(entry.log, *found);
      return !copies.empty() &&
             std::ranges::all_of(copies, [&](const FoundLog* copy) { return sync(copy->path); });
    };
    if (synced == entry.to || sync_copies()) {
      continue;
    }
    // The log was deleted, or has just moved, or the last scan failed. Only the first is no reason
    // to sync it. A catalog of its own leaves the shared one's news for those who wait for it.
    if (!second_look) {
      LogCatalog catalog(fs, {context_->root.logs()});
      second_look = catalog.scan();
      found = catalog.logs_of(location_);
    }
    if (!sync_copies()) {
      if (second_look->failure) {
        throw Error(*second_look->failure);
      }
      std::ranges::for_each(found->unreadable, sync, &UnreadableLog::path);
    }
  }
}

void LocationIngester::rest() {
  const std::unique_lock turn(turn_mutex_, std::try_to_lock);
  if (turn && follower_ && !follower_->in_transaction()) {
    follower_->reset();
  }
}

void LocationIngester::drop_rows(std::uint64_t end_row) {
  const std::scoped_lock turn(turn_mutex_);
  require_undamaged();
  if (std::min(end_row, store().published()->end_row) > store().published()->first_row) {
    follower_->reset();
    storage::LocationWriter writer(store(), *store().published());
    writer.drop_rows(end_row);
    listeners::ImportStates::forget_purged(writer.state());
    writer.publish();
  }
  checkpoint_or_throw();
}

SkipReport LocationIngester::skip(const io::Path& log, bool dry_run, Workspace& workspace) {
  const std::scoped_lock turn(turn_mutex_);
  require_undamaged();
  const auto reset = [](LogFollower* follower) { follower->reset(); };
  const std::unique_ptr<LogFollower, decltype(reset)> resets(&*follower_, reset);
  LogFollower::Turn taken{.has_more = true};
  while (taken.has_more) {
    taken = follower_->take_turn(workspace, ~std::uint64_t{0});
  }
  follower_->reset();
  auto [report, entry] =
      plan_skip(store(), *context_->catalog->logs_of(location_), taken.blockage, log);
  if (!dry_run) {
    storage::LocationWriter writer(store(), *store().published());
    writer.state().ledger.push_back(entry);
    writer.publish();
    checkpoint_or_throw();
    context_->report(Severity::notice, location_.text() + ": " + describe_skip(entry));
  }
  return report;
}

RebuildReport LocationIngester::rebuild(bool dry_run, Workspace& workspace) {
  const std::scoped_lock turn(turn_mutex_);
  storage::LocationStore& rebuilt = store();
  follower_->reset();
  RebuildReport report = rebuild_from_logs(rebuilt, *context_->catalog->logs_of(location_),
                                           *context_->listeners, workspace, dry_run);
  checked_listing_.reset();
  if (!dry_run) {
    checkpoint_or_throw();
  }
  return report;
}

void LocationIngester::set_obstacle(std::optional<Obstacle>& slot,
                                    std::optional<Obstacle> obstacle) {
  const std::scoped_lock lock(mutex_);
  slot = std::move(obstacle);
  const auto shown = worse_of(turn_obstacle_, checkpoint_obstacle_);
  const std::string cause = shown ? shown->cause : "";
  if (std::exchange(reported_cause_, cause) != cause) {
    context_->report(!shown            ? Severity::info
                     : shown->is_stuck ? Severity::error
                                       : Severity::warning,
                     shown ? shown->text() : location_.text() + " is flowing again");
  }
  if (recorded_cause_ == cause) {
    return;
  }
  try {
    recorded_cause_.reset();
    record_obstacle(context_->root, location_, shown);
    recorded_cause_ = cause;
  } catch (const Error&) {
    // The lock below stands in for the record, and the next call tries again.
  }
  if (const bool is_unrecorded = !recorded_cause_;
      std::exchange(is_unrecorded_, is_unrecorded) != is_unrecorded) {
    context_->on_unrecorded(is_unrecorded);
  }
}

} // namespace tailrace::ingest
