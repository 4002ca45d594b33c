#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::storage {

/// The commits of one location, for the holder of the ingest lock: what is published, what is
/// durable, and which files neither needs. One thread publishes while another checkpoints.
class LocationStore {
public:
  using State = std::shared_ptr<const LocationState>;
  /// Makes durable the log bytes that the second state counts and the first does not.
  using SyncLogs = std::function<void(const LocationState&, const LocationState&)>;

  /// Resumes from the published state of this boot, else from the checkpoint. It writes nothing.
  /// With neither readable, `damage` says why.
  LocationStore(const io::Root& root, binlog::Location location);

  const io::Root& root() const { return root_; }
  const binlog::Location& location() const { return location_; }
  const io::Path& directory() const { return directory_; }

  State published() const;
  State durable() const;
  bool needs_checkpoint() const;
  bool has_garbage() const;
  /// Set until a rebuilt state is published. Meanwhile `published` is the best surviving record.
  std::optional<Error> damage() const;

  // For the publishing thread.

  /// Removes files that were never published, and returns the first number that no file has had.
  std::uint64_t prepare_for_writing();
  /// Shows the state to readers. Its files must be written, but need not be synced.
  void publish(LocationState state);
  /// When unsynced blocks or the published record were lost, publishes the checkpoint's state in
  /// their place, so that the logs are read again from there. Returns whether it did.
  bool rewind_if_lost();

  // For any thread.

  /// Makes the published state durable. After a failure it may be called again.
  void checkpoint(const SyncLogs& sync_logs);
  /// Removes files that no state names and no reader holds.
  void collect_garbage();

private:
  struct Garbage {
    io::Path path;
    std::uint64_t retired_nanos;
  };

  void sync_blocks(const LocationState& from, const LocationState& to);
  void write_blocks_again(io::File& file, std::uint64_t from, std::uint64_t to);
  void keep_ledger_copy(const LocationState& durable);
  void find_garbage(const LocationState& durable);

  io::Root root_;
  binlog::Location location_;
  io::Path directory_;

  mutable std::mutex state_mutex_;
  State published_;
  State durable_;
  std::optional<Error> damage_;
  /// The checkpoint file is unreadable, so `durable_` is empty.
  std::optional<Error> checkpoint_damage_;
  bool is_lost_ = false;
  bool has_garbage_ = false;

  std::mutex checkpoint_mutex_;
  /// A sync of these failed, or may have in an earlier process. They stay suspect, because it also
  /// dropped the blocks that had been written ahead of the state being synced.
  std::set<std::uint64_t> suspect_files_;
  /// The number of entries and of purged rows in the ledger's copy.
  std::optional<std::pair<std::size_t, std::uint64_t>> ledger_copy_mark_;
  /// Whether this process has synced the checkpoint's name.
  bool is_confirmed_ = false;
  std::vector<Garbage> garbage_;
};

} // namespace tailrace::storage
