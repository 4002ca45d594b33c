#include "tailrace/merge/history_lock.hpp"

#include <chrono>
#include <thread>

#include "tailrace/io/whole_files.hpp"
#include "tailrace/merge/job_options.hpp"
#include "tailrace/storage/history/layout.hpp"

namespace tailrace::merge {
namespace {

io::Lock wait_for_lock(const io::Root& root, const schema::Table& table,
                       const std::stop_token& stop) {
  while (true) {
    if (auto lock = io::Lock::try_take(root, "history-" + table.name.text())) {
      return std::move(*lock);
    }
    JobOptions{.stop = stop}.check_stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// The partitions that the entries of a directory of ours stand for.
std::vector<std::pair<binlog::Partition, io::Path>> list_partitions(const HistoryLock& lock,
                                                                    const io::Path& directory) {
  std::vector<std::pair<binlog::Partition, io::Path>> partitions;
  for (const io::DirectoryEntry& entry : lock.root().fs().list(directory)) {
    const auto partition = binlog::unescape_partition(entry.name);
    if (partition && partition->size() == lock.table().partitioning_columns.size()) {
      partitions.emplace_back(*partition, directory / entry.name);
    }
  }
  return partitions;
}

/// When a retired file was first seen to be so. Readers from before a restart are gone.
std::uint64_t retired_nanos(io::FileSystem& fs, const io::Path& note) {
  const std::string boot = fs.boot_id();
  const auto text = io::read_file(fs, note, 4096);
  if (text && text->size() == boot.size() + sizeof(std::uint64_t) && text->starts_with(boot)) {
    return io::load<std::uint64_t>(text->data() + boot.size());
  }
  const std::uint64_t now = fs.monotonic_nanos();
  fs.open(note, io::OpenMode::create_or_write)
      ->write_at(0, boot + std::string(reinterpret_cast<const char*>(&now), sizeof now));
  return now;
}

} // namespace

HistoryLock::HistoryLock(const io::Root& root, const schema::Table& table,
                         const std::stop_token& stop)
    : root_(root), table_(&table), lock_(wait_for_lock(root, table, stop)) {
  settle_staging();
  remove_retired_files();
}

io::Path HistoryLock::staging_directory() const {
  return storage::work_directory(root_, table_->name) / "staging";
}

void HistoryLock::settle_staging() const {
  io::FileSystem& fs = root_.fs();
  for (const auto& [partition, directory] : list_partitions(*this, staging_directory())) {
    const io::Path live = storage::partition_directory(root_, *table_, partition);
    if (fs.stat(live)) {
      io::sync_names(fs, live.parent_path(), static_cast<int>(partition.size()) + 2);
    }
    const io::Path retired = storage::retired_directory(root_, table_->name) / directory.filename();
    for (const io::DirectoryEntry& entry : fs.list(directory / "files")) {
      if (storage::is_data_file_name(entry.name) && !fs.stat(live / entry.name) &&
          !fs.stat(retired / entry.name)) {
        io::remove_tree(fs, storage::index_directory(root_, table_->name, partition, entry.name));
      }
    }
    // Were the removals below to outlast a power loss without the exchange, they would hit history.
    fs.sync_directory(directory);
    io::remove_tree(fs, directory);
  }
}

void HistoryLock::remove_retired_files() const {
  io::FileSystem& fs = root_.fs();
  for (const auto& [partition, directory] :
       list_partitions(*this, storage::retired_directory(root_, table_->name))) {
    const io::Path live = storage::partition_directory(root_, *table_, partition);
    bool is_needed = false;
    for (const io::DirectoryEntry& entry : fs.list(directory)) {
      if (!storage::is_data_file_name(entry.name)) {
        continue;
      }
      // A file that is still live was linked here by a change that never happened.
      if (!fs.stat(live / entry.name)) {
        if (io::has_readers_since(root_, retired_nanos(fs, directory / (entry.name + ".since")))) {
          is_needed = true;
          continue;
        }
        io::remove_tree(fs, storage::index_directory(root_, table_->name, partition, entry.name));
      }
      fs.remove(directory / entry.name);
    }
    if (!is_needed) {
      io::remove_tree(fs, directory);
    }
  }
}

} // namespace tailrace::merge
