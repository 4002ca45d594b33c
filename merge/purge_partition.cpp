#include "tailrace/merge/purge_partition.hpp"

#include <algorithm>

#include "tailrace/ingest/requests.hpp"
#include "tailrace/merge/partition_change.hpp"
#include "tailrace/merge/verification.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::merge {
namespace {

using storage::SourceSnapshot;

/// A location's rows below this number are to go.
using Drops = std::vector<std::pair<binlog::Location, std::uint64_t>>;

/// The manifest comes to account for the rows before they go, so that no reader misses them.
void give_up(PartitionChange& change, const binlog::Location& location,
             const storage::LocationState& state, std::uint64_t end_row) {
  storage::MergedSource& merged = change.source(location.source, state);
  merged.end_row = merged.whole_from = std::max(merged.end_row, end_row);
}

/// It is also the way out when history is lost or damaged, so it takes no snapshot.
Drops drop_history(const HistoryLock& lock, const binlog::Partition& partition,
                   const PurgeOptions& purge, PurgeResult& result) {
  const io::Root& root = lock.root();
  const io::Path directory = storage::partition_directory(root, lock.table(), partition);
  storage::Manifest manifest;
  try {
    manifest = storage::read_manifest(root.fs(), directory, storage::Scrutiny::none);
  } catch (const Error& error) {
    if (error.code()) {
      throw;
    }
  }
  for (const storage::HistoryFile& file : manifest.files) {
    result.history_rows += file.rows();
  }
  std::vector<std::string> files;
  for (const io::DirectoryEntry& entry : root.fs().list(directory)) {
    if (storage::is_data_file_name(entry.name) && !entry.is_directory) {
      files.push_back(entry.name);
    }
  }
  result.history_files = files.size();

  Drops drops;
  std::vector<storage::LocationState> states;
  for (const binlog::Location& location :
       storage::list_intraday_locations(root, lock.table().name, partition)) {
    storage::LocationState state = storage::read_durable_state(root, location);
    const storage::MergedSource* merged = manifest.find_source(location.source);
    const bool is_ours =
        merged != nullptr && !state.ledger.empty() && merged->first_log == state.ledger.front().log;
    const std::uint64_t merged_end =
        std::clamp(is_ours ? merged->end_row : 0, state.first_row, state.end_row);
    result.merged_rows += merged_end - state.first_row;
    result.unmerged_rows += state.end_row - merged_end;
    if (const std::uint64_t end = purge.drops_unmerged ? state.end_row : merged_end; end > 0) {
      drops.emplace_back(location, end);
      states.push_back(std::move(state));
    }
  }
  if (!purge.dry_run && (!drops.empty() || root.fs().stat(directory))) {
    PartitionChange change(lock, partition, {});
    for (const std::string& name : files) {
      change.remove_file(name);
    }
    for (std::size_t i = 0; i < drops.size(); ++i) {
      give_up(change, drops[i].first, states[i], drops[i].second);
    }
    change.publish();
  }
  return drops;
}

Drops keep_history(const HistoryLock& lock, const binlog::Partition& partition,
                   const PurgeOptions& purge, const JobOptions& options, PurgeResult& result) {
  const storage::TableSnapshot table(lock.root(), lock.table(), storage::Rows::durable);
  const storage::PartitionSnapshot& snapshot = table.open(partition);
  Drops drops;
  for (const SourceSnapshot& source : snapshot.sources) {
    const std::uint64_t merged_end = std::min(source.first_row, source.state.end_row);
    result.merged_rows += merged_end - source.state.first_row;
    result.unmerged_rows += source.intraday_rows();
    if (const std::uint64_t end = purge.drops_unmerged ? source.state.end_row : merged_end;
        end > source.state.first_row) {
      drops.emplace_back(source.location, end);
    }
  }
  if (result.merged_rows > 0 && !purge.skips_verification) {
    result.problems = verify_history(table, snapshot, options).problems;
  }
  if (!result.problems.empty()) {
    return {};
  }
  if (purge.drops_unmerged && result.unmerged_rows > 0 && !purge.dry_run) {
    PartitionChange change(lock, partition, *snapshot.manifest);
    for (const SourceSnapshot& source : snapshot.sources) {
      if (source.intraday_rows() > 0) {
        give_up(change, source.location, source.state, source.end_row);
      }
    }
    change.publish();
  }
  return drops;
}

} // namespace

PurgeResult purge_partition(const HistoryLock& lock, const binlog::Partition& partition,
                            const PurgeOptions& purge, const JobOptions& options) {
  PurgeResult result;
  const Drops drops = purge.drops_history ? drop_history(lock, partition, purge, result)
                                          : keep_history(lock, partition, purge, options, result);
  if (purge.dry_run) {
    return result;
  }
  for (const auto& [location, end_row] : drops) {
    ingest::drop_rows(lock.root(), location, end_row);
  }
  if (result.history_files > 0) {
    lock.remove_retired_files();
  }
  return result;
}

} // namespace tailrace::merge
