#include "tailrace/merge/partition_change.hpp"

#include <algorithm>

#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/history/layout.hpp"

namespace tailrace::merge {
namespace {

void link_tree(io::FileSystem& fs, const io::Path& from, const io::Path& to, bool is_directory) {
  if (!is_directory) {
    fs.hard_link(from, to);
    return;
  }
  fs.make_directory(to);
  for (const io::DirectoryEntry& entry : fs.list(from)) {
    link_tree(fs, from / entry.name, to / entry.name, entry.is_directory);
  }
  fs.sync_directory(to);
}

} // namespace

PartitionChange::PartitionChange(const HistoryLock& lock, binlog::Partition partition,
                                 storage::Manifest manifest)
    : lock_(&lock), partition_(std::move(partition)), manifest_(std::move(manifest)),
      staged_(lock.staging_directory() / binlog::escape_partition(partition_)) {
  lock.settle_staging();
  io::make_directories(lock.root().fs(), files_directory());
}

PartitionChange::~PartitionChange() {
  try {
    lock_->settle_staging();
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the next holder of the lock does it
  }
}

void PartitionChange::add_file(storage::HistoryFile file) {
  manifest_.files.push_back(std::move(file));
}

void PartitionChange::remove_file(const std::string& name) {
  removed_.insert(name);
  std::erase_if(manifest_.files,
                [&](const storage::HistoryFile& file) { return file.name == name; });
}

storage::MergedSource& PartitionChange::source(const std::string& name,
                                               const storage::LocationState& state) {
  auto found = std::ranges::lower_bound(manifest_.sources, name, binlog::source_precedes,
                                        &storage::MergedSource::source);
  if (found == manifest_.sources.end() || found->source != name) {
    found = manifest_.sources.insert(
        found, {.source = name,
                .first_log = state.ledger.empty() ? binlog::LogId{} : state.ledger.front().log});
  }
  return *found;
}

void PartitionChange::carry_over(const io::Path& live) {
  const io::Root& root = lock_->root();
  io::FileSystem& fs = root.fs();
  const io::Path retired =
      storage::retired_directory(root, lock_->table().name) / staged_.filename();
  for (const io::DirectoryEntry& entry : fs.list(live)) {
    if (removed_.contains(entry.name)) {
      io::make_directories(fs, retired);
      fs.remove(retired / entry.name);
      fs.hard_link(live / entry.name, retired / entry.name);
    } else if (entry.name != storage::manifest_name &&
               entry.name != storage::locations_table_name) {
      link_tree(fs, live / entry.name, files_directory() / entry.name, entry.is_directory);
      has_strays_ = has_strays_ || (storage::is_data_file_name(entry.name) &&
                                    !std::ranges::contains(manifest_.files, entry.name,
                                                           &storage::HistoryFile::name));
    }
  }
}

void PartitionChange::publish() {
  io::FileSystem& fs = lock_->root().fs();
  const io::Path live = storage::partition_directory(lock_->root(), lock_->table(), partition_);
  carry_over(live);
  if (partition_.empty()) { // the table's directory is the partition's
    fs.make_directory(files_directory() / storage::locations_table_name);
  }
  const auto file = fs.open(files_directory() / storage::manifest_name, io::OpenMode::create_new);
  manifest_.directory_nanos =
      has_strays_ ? -1 : fs.stat(files_directory()).value_or(io::FileInfo{}).modified_nanos;
  file->write_at(0, storage::encode_manifest(manifest_));
  file->sync();
  io::sync_names(fs, files_directory(), 1);

  if (fs.stat(live)) {
    fs.exchange(files_directory(), live);
  } else {
    io::make_directories(fs, live.parent_path());
    fs.rename(files_directory(), live);
  }
  lock_->settle_staging();
}

} // namespace tailrace::merge
