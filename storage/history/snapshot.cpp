#include "tailrace/storage/history/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tailrace/io/parallel.hpp"
#include "tailrace/schema/partition.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::storage {
namespace {

using Sources = std::map<std::string, SourceSnapshot, decltype(&binlog::source_precedes)>;

/// Decides which of a source's rows come from intraday.
void divide_tiers(SourceSnapshot& source, const MergedSource* merged, const io::Path& directory) {
  const LocationState& state = source.state;
  if (merged != nullptr && state.end_row > 0 && !state.ledger.empty() &&
      !(state.ledger.front().log == merged->first_log)) {
    throw Error(fmt::format("its rows of source {} come from other logs than the intraday rows of "
                            "that name, so the two cannot be told apart",
                            source.location.source),
                directory.string(),
                "move it out of historical/ and add its files with `tailrace sidefill`");
  }
  source.first_row = std::max(merged != nullptr ? merged->end_row : 0, source.replaced_below);
  source.end_row = std::max(source.first_row, state.end_row);
  if (state.first_row > source.first_row) {
    throw Error(fmt::format("rows {} to {} of source {} were purged from intraday and are not here",
                            source.first_row, state.first_row - 1, source.location.source),
                directory.string(),
                "restore the directory, or give the rows up with `tailrace purge --history`");
  }
}

/// Ids mean the same in another root only if its schema has had the same history.
void check_foreign_columns(const schema::Table& table, const FileSnapshot& file) {
  for (const FileColumn& column : file.file->columns) {
    const auto position = table.find_column(column.name);
    if (position && table.columns[*position].id != column.id) {
      throw Error(
          fmt::format("the file comes from another root, where column {} has another id",
                      column.name),
          file.path.string(),
          "move its directory out of historical/ and add the rows with `tailrace sidefill`");
    }
  }
}

PartitionSnapshot read_partition(const io::Root& root, const schema::Table& table,
                                 const binlog::Partition& partition, Rows rows) {
  Sources sources(binlog::source_precedes);
  const auto source_named = [&](const std::string& name) -> SourceSnapshot& {
    return sources.try_emplace(name, SourceSnapshot{{table.name, partition, name}}).first->second;
  };
  // Rows move only from intraday to history, so reading in that order misses none.
  std::vector<SourceSnapshot*> live;
  for (const binlog::Location& location : list_intraday_locations(root, table.name, partition)) {
    live.push_back(&source_named(location.source));
  }
  io::for_each_small_file(live.size(), [&](std::size_t i) {
    live[i]->state = rows == Rows::visible ? read_visible_state(root, live[i]->location)
                                           : read_durable_state(root, live[i]->location);
  });
  for (const SourceSnapshot* source : live) {
    for (const binlog::Replacement& replacement : source->state.replacements) {
      std::uint64_t& below = source_named(replacement.source).replaced_below;
      below = std::max(below, replacement.end_row);
    }
  }
  const bool is_foreign = sources.empty();
  const io::Path directory = partition_directory(root, table, partition);
  PartitionSnapshot snapshot{.partition = partition};
  snapshot.manifest = std::make_shared<const Manifest>(read_manifest(root.fs(), directory));

  for (const MergedSource& merged : snapshot.manifest->sources) {
    source_named(merged.source);
  }
  for (const HistoryFile& stored : snapshot.manifest->files) {
    FileSnapshot file = locate_file(root, table, partition, stored);
    bool has_rows = false;
    for (const SourceRows& part : stored.sources()) {
      SourceSnapshot& source = source_named(part.source);
      if (part.first_row < source.replaced_below) {
        file.hidden.push_back({part.source, source.replaced_below});
      }
      if (part.end_row > source.replaced_below) {
        source.history_rows += part.rows;
        has_rows = true;
      }
    }
    if (is_foreign) {
      check_foreign_columns(table, file);
    }
    if (has_rows) {
      snapshot.files.push_back(std::move(file));
    }
  }
  for (auto& [name, source] : sources) {
    divide_tiers(source, snapshot.manifest->find_source(name), directory);
    snapshot.sources.push_back(std::move(source));
  }
  return snapshot;
}

} // namespace

const SourceSnapshot* PartitionSnapshot::find_source(std::string_view source) const {
  const auto found = std::ranges::lower_bound(
      sources, source, binlog::source_precedes,
      [](const SourceSnapshot& entry) -> std::string_view { return entry.location.source; });
  return found != sources.end() && found->location.source == source ? &*found : nullptr;
}

FileSnapshot locate_file(const io::Root& root, const schema::Table& table,
                         const binlog::Partition& partition, const HistoryFile& file) {
  return {&file, partition_directory(root, table, partition) / file.name,
          retired_directory(root, table.name) / binlog::escape_partition(partition) / file.name,
          index_directory(root, table.name, partition, file.name)};
}

TableSnapshot::TableSnapshot(const io::Root& root, schema::Table table, Rows rows)
    : root_(root), table_(std::move(table)), rows_(rows), lease_(root) {}

const std::vector<binlog::Partition>& TableSnapshot::partitions() const {
  const std::scoped_lock lock(mutex_);
  if (!partitions_) {
    std::vector<binlog::Partition> all = list_intraday_partitions(root_, table_.name);
    std::erase_if(all, [&](const binlog::Partition& partition) {
      return partition.size() != table_.partitioning_columns.size();
    });
    all.append_range(list_history_partitions(root_, table_));
    std::ranges::stable_sort(all, [&](const binlog::Partition& a, const binlog::Partition& b) {
      return schema::partition_precedes(table_, a, b);
    });
    all.erase(std::ranges::unique(all).begin(), all.end());
    partitions_ = std::move(all);
  }
  return *partitions_;
}

const PartitionSnapshot& TableSnapshot::open(const binlog::Partition& partition) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = opened_.find(partition); found != opened_.end()) {
      return found->second;
    }
  }
  // A value too long for a file name was never stored, and the file system would refuse it.
  PartitionSnapshot snapshot =
      binlog::escape_partition(partition).size() > binlog::max_location_name_bytes
          ? PartitionSnapshot{.partition = partition, .manifest = std::make_shared<Manifest>()}
          : read_settled([&] { return read_partition(root_, table_, partition, rows_); });
  const std::scoped_lock lock(mutex_);
  return opened_.try_emplace(partition, std::move(snapshot)).first->second;
}

} // namespace tailrace::storage
