#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/ingest/appender.hpp"
#include "tailrace/ingest/log_order.hpp"
#include "tailrace/ingest/requests.hpp"

namespace tailrace::ingest {

/// What stopped a location in a log, for people and for `log skip`.
struct Blockage {
  Obstacle obstacle;
  /// The log that cannot be read on, when giving up some of it would help.
  std::optional<binlog::LogId> log;
  /// Whether one frame is at fault, and where it is.
  bool is_damage = false;
  io::Path path;
  std::uint64_t offset = 0;
};

/// Follows the logs of one location and publishes each complete transaction once.
/// Use it from one thread at a time.
///
/// The frames of an open transaction are written to blocks as they are read, and not published.
/// Undoing them, or recovering from any failure, is going back to the published state.
class LogFollower {
public:
  struct Turn {
    /// It stopped for the budget, and should be given another turn.
    bool has_more = false;
    std::uint64_t log_bytes = 0;
    std::optional<Blockage> blockage;
  };

  /// All three must outlive it.
  LogFollower(storage::LocationStore& store, LogCatalog& catalog,
              listeners::ListenerSource& listeners)
      : store_(&store), catalog_(&catalog), listeners_(&listeners) {}

  /// Reads about `budget_bytes` of logs at most. When it throws, call `reset`.
  Turn take_turn(Workspace& workspace, std::uint64_t budget_bytes);
  /// Forgets all that is not published, and frees its memory.
  void reset();
  /// See `LocationWriter::end_segment`.
  std::uint64_t end_segment() { return appender_ ? appender_->end_segment() : 0; }
  bool in_transaction() const { return open_.has_value(); }

private:
  /// How reading one log ended.
  enum class Outcome : std::uint8_t { no_more_yet, finished, out_of_budget, blocked };

  struct OpenTransaction {
    binlog::LogId log;
    binlog::LogPosition position;
    std::uint64_t first_row = 0;
    std::optional<listeners::Listener> listener;
  };

  /// One log being read during a turn.
  struct Reading {
    const PendingLog* pending;
    const FoundLog* copy;
    binlog::LogHeader header;
    /// The last boundary between transactions.
    binlog::LogPosition committed;
    std::optional<listeners::Listener> listener;
  };

  void follow_schema();
  Outcome read_pending_logs();
  Outcome read_log(const PendingLog& log);
  Outcome read_copy(const PendingLog& log, const FoundLog& copy);
  Outcome read_frames(Reading& reading, const io::File& file);
  /// The frame at `offset` is unfinished, or else `damaged`.
  Outcome stop_at(const Reading& reading, const io::File& file, std::uint64_t offset,
                  const binlog::Damaged* damaged);
  /// Nothing when the frame was taken and reading goes on.
  std::optional<Outcome> take_frame(Reading& reading, const binlog::Frame& frame,
                                    std::uint64_t offset);
  void record(Reading& reading, const binlog::Frame& frame, std::uint64_t offset,
              std::uint64_t first_row);
  Outcome finish(const PendingLog& log, const binlog::LogPosition& end);
  /// The ledger entry in which to note how a log ends.
  storage::LedgerEntry& end_entry(const binlog::LogId& log, const binlog::LogPosition& end);
  void set_transaction_aside();
  Outcome block(const PendingLog& log, bool is_stuck, std::string cause, const std::string& remedy);
  Outcome block_at(const Reading& reading, std::uint64_t offset, const std::string& reason,
                   const std::string& first_choice);

  Appender& appender();
  const storage::LocationState& state();
  storage::LedgerEntry& entry_to_extend(const binlog::LogId& log, const binlog::LogPosition& from,
                                        std::uint64_t first_row, std::uint32_t schema_version);
  void publish();

  storage::LocationStore* store_;
  LogCatalog* catalog_;
  listeners::ListenerSource* listeners_;

  std::shared_ptr<const schema::Table> table_;
  storage::LocationStore::State published_;
  std::unique_ptr<Appender> appender_;
  bool has_unpublished_commits_ = false;
  std::optional<OpenTransaction> open_;
  /// Where open transactions had got to when they were undone to let another log through.
  std::map<binlog::LogId, binlog::LogPosition> set_aside_;
  /// Files that have only a torn tail left, with their change times.
  std::set<std::pair<io::Path, std::int64_t>> torn_files_;
  /// Publish on reaching this offset: the frame there failed, and undid good frames before it.
  std::uint64_t publish_before_ = 0;

  // For the length of a turn.
  Workspace* workspace_ = nullptr;
  std::uint64_t budget_bytes_ = 0;
  Turn turn_;
};

} // namespace tailrace::ingest
