#pragma once

#include <set>
#include <string>

#include "tailrace/merge/history_lock.hpp"
#include "tailrace/storage/history/snapshot.hpp"

namespace tailrace::merge {

/// A partition's next directory, built outside `historical/` and exchanged in one step. Whatever
/// fails, the partition is as it was or as it was meant to be.
class PartitionChange {
public:
  /// Starts from the manifest that the partition has now.
  PartitionChange(const HistoryLock& lock, binlog::Partition partition, storage::Manifest manifest);
  PartitionChange(const PartitionChange&) = delete;
  PartitionChange& operator=(const PartitionChange&) = delete;
  ~PartitionChange();

  const HistoryLock& lock() const { return *lock_; }
  const binlog::Partition& partition() const { return partition_; }
  /// Where new files are written and synced.
  io::Path files_directory() const { return staged_ / "files"; }
  io::Path scratch_path() const { return staged_ / "scratch"; }

  void add_file(storage::HistoryFile file);
  void remove_file(const std::string& name);
  /// The manifest's entry for a source that intraday has rows of, made when it is missing.
  storage::MergedSource& source(const std::string& name, const storage::LocationState& state);

  /// Returns when the change is durable. Files that it neither adds nor removes keep their bytes
  /// and their names, whoever put them there.
  void publish();

private:
  void carry_over(const io::Path& live);

  const HistoryLock* lock_;
  binlog::Partition partition_;
  storage::Manifest manifest_;
  io::Path staged_;
  std::set<std::string> removed_;
  bool has_strays_ = false;
};

} // namespace tailrace::merge
