#include "tailrace/ingest/log_follower.hpp"

#include <fmt/format.h>

namespace tailrace::ingest {
namespace {

using binlog::FrameKind;

std::string skip_remedy(const std::string& first_choice, const io::Path& path) {
  return fmt::format("{}, or give those rows up with `tailrace log skip {}`", first_choice,
                     path.string());
}

void take_replacements(storage::LocationState& state,
                       const std::vector<binlog::Replacement>& more) {
  for (const binlog::Replacement& replacement : more) {
    const auto known =
        std::ranges::find(state.replacements, replacement.source, &binlog::Replacement::source);
    if (known == state.replacements.end()) {
      state.replacements.push_back(replacement);
    } else {
      known->end_row = std::max(known->end_row, replacement.end_row);
    }
  }
}

} // namespace

LogFollower::Turn LogFollower::take_turn(Workspace& workspace, std::uint64_t budget_bytes) {
  workspace_ = &workspace;
  budget_bytes_ = budget_bytes;
  turn_ = {};
  follow_schema();
  // A full tail gets a turn of its own, so that the rows that filled it are shown first.
  const auto should_fold = [&] { return appender_ && !open_ && appender_->is_tail_full(); };
  if (should_fold()) {
    appender_->fold_tail(workspace);
  }
  Outcome outcome = Outcome::finished;
  while (outcome == Outcome::finished) {
    outcome = read_pending_logs();
  }
  if (open_) {
    appender().write_block();
  } else {
    publish();
  }
  turn_.has_more = outcome == Outcome::out_of_budget || should_fold();
  return std::move(turn_);
}

void LogFollower::reset() {
  appender_.reset();
  open_.reset();
  has_unpublished_commits_ = false;
  torn_files_.clear();
}

void LogFollower::follow_schema() {
  if (open_) {
    return;
  }
  table_ = listeners_->current(store_->location().table);
  if (!table_ || (appender_ && appender_->table().version == table_->version)) {
    return;
  }
  reset();
  if (state().end_row > state().first_row &&
      !listeners::ImportStates::are_current(*table_, state())) {
    appender();
    has_unpublished_commits_ = true;
    publish();
  }
}

LogFollower::Outcome LogFollower::read_pending_logs() {
  const auto found = catalog_->logs_of(store_->location());
  std::vector<PendingLog> pending = pending_logs(state(), *found);
  std::ranges::stable_partition(
      pending, [&](const PendingLog& log) { return open_ && open_->log == log.id; });
  std::set<binlog::LogId> finished;
  for (const PendingLog& log : pending) {
    if (log.must_wait && !finished.contains(log.copies.front()->previous_id)) {
      continue;
    }
    const Outcome outcome = read_log(log);
    if (outcome == Outcome::finished) {
      finished.insert(log.id);
      if (turn_.log_bytes >= budget_bytes_) {
        return Outcome::out_of_budget;
      }
    } else if (outcome != Outcome::no_more_yet) {
      return outcome;
    }
  }
  return finished.empty() ? Outcome::no_more_yet : Outcome::finished;
}

LogFollower::Outcome LogFollower::read_log(const PendingLog& log) {
  if (log.copies.empty() && !log.progress) {
    return block(log, false,
                 fmt::format("the log before {} has not arrived", log.successor->path.string()),
                 skip_remedy("put it in the log folder", log.successor->path));
  }
  // What one copy lacks or has damaged, another may have.
  std::optional<Blockage> blockage;
  bool is_read = false;
  PendingLog current = log;
  for (std::size_t next = 0;; ++next) {
    if (const storage::LedgerEntry* entry = last_entry_of(state(), log.id)) {
      current.progress = *entry;
    }
    const binlog::LogPosition position =
        current.progress ? current.progress->to : log.copies.front()->start;
    if (log.successor != nullptr && position.offset >= log.successor->previous_end) {
      return finish(current, position);
    }
    if (next == log.copies.size()) {
      break;
    }
    Outcome outcome = Outcome::blocked;
    try {
      outcome = read_copy(current, *log.copies[next]);
    } catch (const binlog::BadCompression& error) {
      block(log, true, error.where() + ": " + error.cause(),
            skip_remedy(error.remedy(), error.where()));
    }
    if (outcome == Outcome::finished || outcome == Outcome::out_of_budget) {
      return outcome;
    }
    auto found = std::exchange(turn_.blockage, std::nullopt);
    is_read = is_read || !found;
    if (!blockage && found && (found->is_damage || !is_read)) {
      blockage = std::move(found);
    }
  }
  const storage::LedgerEntry* entry = last_entry_of(state(), log.id);
  const std::uint64_t reached = open_ && open_->log == log.id ? open_->position.offset
                                : entry != nullptr            ? entry->to.offset
                                                              : 0;
  if (blockage && (blockage->is_damage ? blockage->offset >= reached : !is_read)) {
    turn_.blockage = std::move(blockage);
    return Outcome::blocked;
  }
  if (log.successor != nullptr) {
    const io::Path& named = log.copies.empty() ? log.successor->path : log.copies.front()->path;
    return block(log, false,
                 fmt::format("{}{} should reach offset {}, and only {} bytes of it have arrived",
                             log.copies.empty() ? "the log before " : "", named.string(),
                             log.successor->previous_end, reached),
                 skip_remedy("put all of it in the log folder", named));
  }
  return Outcome::no_more_yet;
}

LogFollower::Outcome LogFollower::read_copy(const PendingLog& log, const FoundLog& copy) {
  if (log.successor == nullptr && torn_files_.contains({copy.path, copy.info.changed_nanos})) {
    return Outcome::no_more_yet;
  }
  const auto file = binlog::try_open_log(store_->root().fs(), copy.path);
  auto header = file ? binlog::read_header(*file) : binlog::Unfinished{};
  auto* opened = std::get_if<binlog::OpenedLog>(&header);
  if (opened == nullptr || opened->header.id != log.id) {
    // The next scan finds what the file is now. Until then, no later log may get ahead of this one.
    catalog_->doubt(copy.path);
    turn_.blockage = {{store_->location(), false, copy.path.string() + " changed while it was read",
                       "it is looked at again by itself"}};
    return Outcome::blocked;
  }
  if (const ReadPart part = log.progress ? check_read_part(*file, *log.progress) : ReadPart::intact;
      part != ReadPart::intact) {
    return block(log, true,
                 fmt::format("{} at offset {}: the log was {} after it was read",
                             copy.path.string(), log.progress->last_frame_offset,
                             part == ReadPart::cut_short ? "truncated" : "rewritten"),
                 skip_remedy("the rows that were read are safe; restore the log to get any others",
                             copy.path));
  }
  Reading reading{
      &log, &copy, std::move(opened->header), log.progress ? log.progress->to : copy.start, {}};
  return read_frames(reading, *file);
}

LogFollower::Outcome LogFollower::read_frames(Reading& reading, const io::File& file) {
  const PendingLog& log = *reading.pending;
  const bool resumes = open_ && open_->log == log.id;
  reading.listener = resumes ? open_->listener : std::nullopt;
  binlog::FrameReader reader(file, log.id, reading.committed, workspace_->log_bytes);
  if (const auto aside = set_aside_.find(log.id); aside != set_aside_.end()) {
    reader.seek(aside->second);
    if (std::holds_alternative<binlog::Unfinished>(reader.next())) {
      return Outcome::no_more_yet;
    }
    set_aside_.erase(aside);
  }
  reader.seek(resumes ? open_->position : reading.committed);

  const std::uint64_t end =
      log.successor != nullptr ? log.successor->previous_end : ~std::uint64_t{0};
  // A compressed log can be read only from its start, so it is not left in the middle.
  const bool may_yield = !reading.copy->is_compressed;
  while (reading.committed.offset < end) {
    if (may_yield && turn_.log_bytes >= budget_bytes_) {
      return Outcome::out_of_budget;
    }
    const std::uint64_t offset = reader.position().offset;
    const auto next = reader.next();
    const auto* frame = std::get_if<binlog::Frame>(&next);
    if (frame == nullptr) {
      return stop_at(reading, file, offset, std::get_if<binlog::Damaged>(&next));
    }
    if (const auto outcome = take_frame(reading, *frame, offset)) {
      return *outcome;
    }
  }
  return Outcome::no_more_yet;
}

// A log that has not changed since the machine started has lost its writer, who may never be back
// to say where it ends. Unless a later frame says that it was synced, what cannot be read in it is
// a tail that the power loss tore. That holds nothing up, and is read if the log is restored.
LogFollower::Outcome LogFollower::stop_at(const Reading& reading, const io::File& file,
                                          std::uint64_t offset, const binlog::Damaged* damaged) {
  const PendingLog& log = *reading.pending;
  io::FileSystem& fs = store_->root().fs();
  const auto is_old = [&](const io::FileInfo& info) {
    return info.changed_nanos < fs.boot_nanos();
  };
  const auto info =
      is_old(reading.copy->info) && log.successor == nullptr ? fs.stat(file.path()) : std::nullopt;
  if (info && is_old(*info) && file.size() > reading.committed.offset &&
      binlog::find_good_end(file, log.id, reading.committed) == reading.committed.offset) {
    const std::uint64_t torn_bytes = file.size() - reading.committed.offset;
    if (open_ && open_->log == log.id) {
      reset();
    }
    const storage::LedgerEntry* entry = last_entry_of(state(), log.id);
    if (table_ && (entry == nullptr || entry->voided_bytes != torn_bytes)) {
      end_entry(log.id, reading.committed).voided_bytes = torn_bytes;
    }
    torn_files_.emplace(file.path(), info->changed_nanos);
    return Outcome::no_more_yet;
  }
  return damaged != nullptr
             ? block_at(reading, offset, damaged->reason, "restore the log from a copy")
             : Outcome::no_more_yet;
}

std::optional<LogFollower::Outcome>
LogFollower::take_frame(Reading& reading, const binlog::Frame& frame, std::uint64_t offset) {
  const binlog::FrameHeader& header = frame.header;
  if (open_ && open_->log != reading.header.id) {
    set_transaction_aside();
  }
  if (header.continues != open_.has_value()) {
    return block_at(reading, offset, "the frame does not fit the transaction before it",
                    "restore the log from a copy");
  }
  if (!reading.listener) {
    auto found = listeners_->find(reading.header, std::nullopt);
    if (auto* none = std::get_if<listeners::NoListener>(&found)) {
      turn_.blockage = {{store_->location(), false,
                         reading.copy->path.string() + ": " + none->cause, none->remedy}};
      return Outcome::blocked;
    }
    reading.listener = std::get<listeners::Listener>(std::move(found));
  }
  if (!table_ || table_->version < reading.listener->table->version) {
    return Outcome::out_of_budget; // a deploy came during this turn; the next one follows it
  }
  if (!open_ && (header.leaves_open() || offset == publish_before_)) {
    publish();
  }
  if (open_ && !header.leaves_open() && header.kind != FrameKind::commit) {
    reset();
  }

  const std::uint64_t first_row = open_ ? open_->first_row : appender().end_row();
  try {
    if (header.rows > 0) {
      appender().add(*reading.listener, reading.header.layout, frame, *workspace_);
    }
  } catch (const BadFrame& error) {
    publish_before_ = offset;
    const bool must_redo = has_unpublished_commits_;
    reset();
    return must_redo
               ? Outcome::out_of_budget
               : block_at(reading, offset, error.cause(), "deploy a schema that can take the rows");
  }
  // A value costs work even when it is packed into less than a byte.
  turn_.log_bytes += binlog::FrameHeader::size_bytes +
                     std::max<std::size_t>(header.payload_bytes,
                                           header.rows * reading.header.layout.columns.size());
  if (header.leaves_open()) {
    open_ = {reading.header.id, header.end(offset), first_row, reading.listener};
    return std::nullopt;
  }
  open_.reset();
  record(reading, frame, offset, first_row);
  return header.kind == FrameKind::closed ? std::optional(Outcome::finished) : std::nullopt;
}

void LogFollower::record(Reading& reading, const binlog::Frame& frame, std::uint64_t offset,
                         std::uint64_t first_row) {
  storage::LedgerEntry& entry = entry_to_extend(reading.header.id, reading.committed, first_row,
                                                reading.listener->table->version);
  entry.to = reading.committed = frame.header.end(offset);
  entry.last_frame_offset = offset;
  entry.last_frame_checksum = frame_fingerprint(frame.header);
  entry.is_final = frame.header.kind == FrameKind::closed;
  if (frame.header.kind == FrameKind::commit) {
    entry.tag = reading.header.marks.tag;
    take_replacements(appender().state(), reading.header.marks.replacements);
  }
}

LogFollower::Outcome LogFollower::finish(const PendingLog& log, const binlog::LogPosition& end) {
  if (!table_) {
    return block(log, false, "the table is not deployed", "deploy its schema");
  }
  storage::LedgerEntry& entry = end_entry(log.id, end);
  set_aside_.erase(log.id);
  entry.is_final = true;
  if (!log.copies.empty() && !log.copies.front()->is_compressed) {
    const auto info = store_->root().fs().stat(log.copies.front()->path);
    entry.voided_bytes = info && info->size > end.offset ? info->size - end.offset : 0;
  }
  return Outcome::finished;
}

storage::LedgerEntry& LogFollower::end_entry(const binlog::LogId& log,
                                             const binlog::LogPosition& end) {
  if (open_) {
    set_transaction_aside();
  }
  const storage::LedgerEntry* last = last_entry_of(state(), log);
  const std::uint32_t version = last != nullptr ? last->schema_version : 0;
  return entry_to_extend(log, end, appender().end_row(), version);
}

void LogFollower::set_transaction_aside() {
  set_aside_[open_->log] = open_->position;
  reset();
}

LogFollower::Outcome LogFollower::block(const PendingLog& log, bool is_stuck, std::string cause,
                                        const std::string& remedy) {
  turn_.blockage = {{store_->location(), is_stuck, std::move(cause), remedy}, log.id};
  return Outcome::blocked;
}

LogFollower::Outcome LogFollower::block_at(const Reading& reading, std::uint64_t offset,
                                           const std::string& reason,
                                           const std::string& first_choice) {
  const io::Path& path = reading.copy->path;
  block(*reading.pending, true, fmt::format("{} at offset {}: {}", path.string(), offset, reason),
        skip_remedy(first_choice, path));
  turn_.blockage->is_damage = true;
  turn_.blockage->offset = offset;
  turn_.blockage->path = path;
  return Outcome::blocked;
}

Appender& LogFollower::appender() {
  if (!appender_) {
    appender_ = std::make_unique<Appender>(*store_, *store_->published(), table_);
  }
  return *appender_;
}

const storage::LocationState& LogFollower::state() {
  if (appender_) {
    return appender_->state();
  }
  published_ = store_->published();
  return *published_;
}

// An entry covers rows that are next to each other and came through one listener.
storage::LedgerEntry& LogFollower::entry_to_extend(const binlog::LogId& log,
                                                   const binlog::LogPosition& from,
                                                   std::uint64_t first_row,
                                                   std::uint32_t schema_version) {
  has_unpublished_commits_ = true;
  std::vector<storage::LedgerEntry>& ledger = appender().state().ledger;
  if (ledger.empty() || ledger.back().log != log || ledger.back().is_skipped ||
      ledger.back().schema_version != schema_version) {
    storage::LedgerEntry entry{.log = log,
                               .from = from,
                               .to = from,
                               .first_row = first_row,
                               .schema_version = schema_version};
    if (const auto last = std::ranges::find_last(ledger, log, &storage::LedgerEntry::log)) {
      last.front().voided_bytes = 0;
      entry.last_frame_offset = last.front().last_frame_offset;
      entry.last_frame_checksum = last.front().last_frame_checksum;
    }
    ledger.push_back(std::move(entry));
  }
  ledger.back().voided_bytes = 0;
  return ledger.back();
}

void LogFollower::publish() {
  if (std::exchange(has_unpublished_commits_, false)) {
    appender().publish();
  }
}

} // namespace tailrace::ingest
