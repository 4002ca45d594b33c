#include "tailrace/ingest/repair.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/log_damage.hpp"
#include "tailrace/binlog/log_name.hpp"

namespace tailrace::ingest {
namespace {

using storage::LedgerEntry;

/// Calls `take` with each frame of an entry, and says whether the file had them all intact.
bool for_each_frame(const io::File& file, const LedgerEntry& entry, io::ByteBuffer& buffer,
                    const std::function<void(const binlog::Frame&, std::uint64_t)>& take) {
  binlog::FrameReader reader(file, entry.log, entry.from, buffer);
  while (reader.position().offset < entry.to.offset) {
    const std::uint64_t offset = reader.position().offset;
    const auto next = reader.next();
    if (!std::holds_alternative<binlog::Frame>(next)) {
      return false;
    }
    take(std::get<binlog::Frame>(next), offset);
  }
  return true;
}

/// An entry whose log has been found whole.
struct Replay {
  const LedgerEntry* entry;
  io::Path path;
  /// Where the frames start that a rollback voided.
  std::set<std::uint64_t> rolled_back;
};

std::optional<Replay> find_replay(io::FileSystem& fs, const LedgerEntry& entry,
                                  const LocationLogs& found, io::ByteBuffer& buffer) {
  for (const FoundLog* copy : copies_of(entry.log, found)) {
    Replay replay{&entry, copy->path, {}};
    std::vector<std::uint64_t> open;
    const auto note = [&](const binlog::Frame& frame, std::uint64_t offset) {
      open.push_back(offset);
      if (!frame.header.leaves_open() && frame.header.kind != binlog::FrameKind::commit) {
        replay.rolled_back.insert_range(open);
      }
      if (!frame.header.leaves_open()) {
        open.clear();
      }
    };
    const auto file = binlog::try_open_log(fs, copy->path);
    if (file && for_each_frame(*file, entry, buffer, note)) {
      return replay;
    }
  }
  return std::nullopt;
}

/// Purged rows need no log, but are read again too while all their logs last, for the indexes.
std::vector<Replay> plan_replays(const storage::LocationStore& store,
                                 const storage::LocationState& state, const LocationLogs& found,
                                 io::ByteBuffer& buffer) {
  std::vector<Replay> replays;
  for (std::size_t i = 0; i < state.ledger.size(); ++i) {
    const LedgerEntry& entry = state.ledger[i];
    const std::uint64_t end_row =
        i + 1 < state.ledger.size() ? state.ledger[i + 1].first_row : state.end_row;
    if (end_row == entry.first_row) {
      continue;
    }
    if (auto replay = find_replay(store.root().fs(), entry, found, buffer)) {
      replays.push_back(std::move(*replay));
    } else if (end_row <= state.first_row) {
      replays.clear();
    } else {
      const auto copies = copies_of(entry.log, found);
      throw Error(
          fmt::format("rows {} to {} came from {}, which is {}; nothing was changed",
                      entry.first_row, end_row - 1,
                      copies.empty() ? "log " + entry.log.text() : copies.front()->path.string(),
                      copies.empty() ? "not in the log folder" : "damaged or cut short"),
          store.location().text(), "restore that log from a copy");
    }
  }
  return replays;
}

void run_replay(const Replay& replay, io::FileSystem& fs, listeners::ListenerSource& listeners,
                Appender& appender, Workspace& workspace) {
  const binlog::LogFile log = binlog::open_log(fs, replay.path);
  const auto found = listeners.find(log.log.header, replay.entry->schema_version);
  if (const auto* none = std::get_if<listeners::NoListener>(&found)) {
    throw Error(none->cause, replay.path, none->remedy);
  }
  const auto add = [&](const binlog::Frame& frame, std::uint64_t offset) {
    if (frame.header.rows > 0 && !replay.rolled_back.contains(offset)) {
      appender.add(std::get<listeners::Listener>(found), log.log.header.layout, frame, workspace);
    }
  };
  if (appender.end_row() != replay.entry->first_row ||
      !for_each_frame(*log.file, *replay.entry, workspace.log_bytes, add)) {
    throw Error("the log does not hold the rows that the ledger says; nothing was changed",
                replay.path);
  }
}

} // namespace

std::pair<SkipReport, LedgerEntry> plan_skip(const storage::LocationStore& store,
                                             const LocationLogs& found,
                                             const std::optional<Blockage>& blockage,
                                             const io::Path& log) {
  if (!blockage || !blockage->log) {
    throw Error(
        "nothing in it holds " + store.location().text() + " up, so there is nothing to skip", log);
  }
  const binlog::LogHeader named = binlog::open_log(store.root().fs(), log).log.header;
  const binlog::LogId id = *blockage->log;
  const auto copies = copies_of(id, found);
  if (named.id != id && (named.previous_id != id || !copies.empty())) {
    throw Error("the location is held up elsewhere: " + blockage->obstacle.cause, log,
                blockage->obstacle.remedy);
  }

  const auto state = store.published();
  const LedgerEntry* progress = last_entry_of(*state, id);
  const binlog::LogPosition from = progress != nullptr ? progress->to
                                   : copies.empty()    ? binlog::LogPosition{}
                                                       : copies.front()->start;
  LedgerEntry entry{
      .log = id, .from = from, .to = from, .first_row = state->end_row, .is_skipped = true};
  if (!blockage->is_damage) {
    entry.is_final = true;
    const std::string what =
        fmt::format("{} from frame {} (byte {}) on, an unknown number of rows",
                    named.id == id ? "the log" : "the log before it", from.frames, from.offset);
    return {{what, 0, false}, entry};
  }
  const binlog::DamagedStretch stretch = binlog::measure_damage(
      *binlog::open_log(store.root().fs(), blockage->path).file, id, from, blockage->offset);
  entry.to = stretch.to;
  return {{stretch.text(), stretch.to.rows - from.rows, stretch.is_exact}, entry};
}

RebuildReport rebuild_from_logs(storage::LocationStore& store, const LocationLogs& found,
                                listeners::ListenerSource& listeners, Workspace& workspace,
                                bool dry_run) {
  const auto table = listeners.current(store.location().table);
  if (!table) {
    throw Error("the table is not deployed", store.location().text(), "deploy its schema");
  }
  const auto old = store.published();
  const std::vector<Replay> replays = plan_replays(store, *old, found, workspace.log_bytes);
  const RebuildReport report{store.location(), old->end_row - old->first_row};
  if (dry_run) {
    return report;
  }
  storage::LocationState start = *old;
  start.segments.clear();
  start.tail = {};
  start.derived.clear();
  start.end_row = replays.empty() ? old->end_row : replays.front().entry->first_row;
  Appender appender(store, std::move(start), table);
  for (const Replay& replay : replays) {
    run_replay(replay, store.root().fs(), listeners, appender, workspace);
  }
  appender.write_block();
  if (appender.end_row() != old->end_row) {
    throw Error("the logs do not hold the rows that the ledger says; nothing was changed",
                store.location().text());
  }
  appender.drop_rows(old->first_row);
  appender.publish();
  return report;
}

std::string describe_skip(const LedgerEntry& entry) {
  if (entry.from == entry.to) {
    return fmt::format("`log skip` gave up log {} from byte {} on", entry.log.text(),
                       entry.from.offset);
  }
  return fmt::format("`log skip` gave up {} of log {}",
                     binlog::DamagedStretch{entry.from, entry.to}.text(), entry.log.text());
}

std::string describe_void(const LedgerEntry& entry) {
  return fmt::format(
      "a producer crashed before it finished the last {} bytes of log {}, from offset {}; "
      "they are not in the table",
      entry.voided_bytes, entry.log.text(), entry.to.offset);
}

} // namespace tailrace::ingest
