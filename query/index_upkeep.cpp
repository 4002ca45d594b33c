#include "tailrace/query/index_upkeep.hpp"

#include "tailrace/codegen/deploy.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/history_lock.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::query {
namespace {

std::shared_ptr<const schema::Table> find_table(const io::Root& root, const std::string& name) {
  schema::Catalog catalog(root);
  Snapshot snapshot(root, catalog);
  return base_table(snapshot, name);
}

/// Those with hidden rows are about to be written anew, with their indexes.
std::vector<const storage::FileSnapshot*> lasting_files(const storage::TableSnapshot& snapshot) {
  std::vector<const storage::FileSnapshot*> files;
  for (const binlog::Partition& partition : snapshot.partitions()) {
    for (const storage::FileSnapshot& file : snapshot.open(partition).files) {
      if (file.hidden.empty()) {
        files.push_back(&file);
      }
    }
  }
  return files;
}

IndexStatus status_of(const schema::Table& table, std::string kind, const index::IndexKeys& keys) {
  IndexStatus status{.table = table.name, .kind = std::move(kind)};
  for (const std::size_t key : keys) {
    status.columns.push_back(table.columns[key].name);
  }
  return status;
}

IndexStatus measure(StoredTable& table, const index::IndexKeys& keys) {
  const bool is_declared = std::ranges::contains(table.table().data_indexes, keys);
  IndexStatus status = status_of(table.table(), is_declared ? "declared" : "grouping", keys);
  for (const PartitionValues* values : table.partitions({})) {
    const storage::PartitionSnapshot& partition = table.open(*values);
    for (const storage::FileSnapshot& file : partition.files) {
      ++status.files;
      if (const auto stored = index::IndexFile::open(table.root().fs(), file,
                                                     index::key_columns(table.table(), keys))) {
        ++status.indexed_files;
        status.size_bytes += stored->summary().size_bytes;
      }
    }
    for (const storage::SourceSnapshot& source : partition.sources) {
      const index::LiveIndex& live = table.live_index(source, keys);
      status.live_rows += source.intraday_rows();
      status.indexed_live_rows += live.rows.end - std::min(live.rows.end, source.first_row);
      for (const storage::Block& block : live.entries) {
        status.size_bytes += block.size_bytes();
      }
    }
  }
  return status;
}

} // namespace

std::size_t create_index(const io::Root& root, const std::string& name,
                         const std::vector<std::string>& columns) {
  const auto table = codegen::create_data_index(root, find_table(root, name)->name, columns);
  ingest::catch_up(root, {.table = table->name});
  const merge::HistoryLock lock(root, *table);
  const storage::TableSnapshot snapshot(root, *table);
  const std::vector<const storage::FileSnapshot*> files = lasting_files(snapshot);
  std::atomic<std::size_t> written = 0;
  constexpr std::size_t threads = 2;
  io::run_in_parallel(threads, files.size(), [&](std::size_t /*worker*/, std::size_t file) {
    written += index::write_index_files(root.fs(), *table, *files[file]);
  });
  return written;
}

std::size_t drop_index(const io::Root& root, const std::string& name,
                       const std::vector<std::string>& columns, bool is_dry_run) {
  schema::Table table = *find_table(root, name);
  const index::IndexKeys keys = key_fields(table, columns);
  const bool is_declared = std::erase(table.data_indexes, keys) > 0;
  const bool is_grouping = std::ranges::contains(index::data_indexes(table), keys);
  if (!is_declared) {
    throw Error(is_grouping ? "grouping columns are always indexed" : "there is no such index",
                table.name.text(), "`tailrace index list` shows those that are declared");
  }
  if (!is_dry_run) {
    table = *codegen::drop_data_index(root, table.name, columns);
    ingest::catch_up(root, {.table = table.name});
  }
  if (is_grouping) {
    return 0;
  }
  std::optional<merge::HistoryLock> lock;
  if (!is_dry_run) {
    lock.emplace(root, table);
  }
  const storage::TableSnapshot snapshot(root, table);
  const std::vector<schema::Column> key_columns = index::key_columns(table, keys);
  std::size_t removed = 0;
  for (const storage::FileSnapshot* file : lasting_files(snapshot)) {
    removed += index::has_index_file(root.fs(), *file, key_columns) ? 1 : 0;
    if (!is_dry_run) {
      index::remove_index_file(root.fs(), *file, key_columns);
    }
  }
  return removed;
}

std::vector<IndexStatus> list_indexes(const io::Root& root,
                                      const std::optional<std::string>& name) {
  schema::Catalog catalog(root);
  Snapshot snapshot(root, catalog);
  std::vector<IndexStatus> found;
  const auto only = name ? base_table(snapshot, *name) : nullptr;
  for (const binlog::TableName& each : snapshot.tables()) {
    if (only && only->name != each) {
      continue;
    }
    const auto table = snapshot.get(each.text());
    if (const schema::ImportState* state = table->partition_index()) {
      found.push_back(status_of(*table, "partition", state->keys));
    }
    StoredTable stored(root, *table);
    for (const index::IndexKeys& keys : index::data_indexes(*table)) {
      found.push_back(measure(stored, keys));
    }
  }
  return found;
}

} // namespace tailrace::query
