#include "tailrace/storage/history/locations_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "tailrace/io/locks.hpp"
#include "tailrace/schema/partition.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_store.hpp"

namespace tailrace::storage {
namespace {

std::string lock_name(const schema::Table& table) { return "locations-" + table.name.text(); }

DirectoryStamp stamp_of(io::FileSystem& fs, const io::Path& directory) {
  const io::FileInfo info = fs.stat(directory).value_or(io::FileInfo{});
  return {info.inode, info.modified_nanos};
}

bool is_canonical(const schema::PartitioningColumn& column, const std::string& value) {
  try {
    return schema::canonical_value(column, value) == value;
  } catch (const Error&) {
    return false;
  }
}

/// Walks a table's directories. A stamp is taken before what it vouches for is read.
class Scan {
public:
  /// Reads only the partitions that `known` does not have as they are now.
  Scan(const io::Root& root, const schema::Table& table, const std::optional<Locations>& known)
      : fs_(&root.fs()), table_(&table), top_(history_directory(root, table.name)),
        scrutiny_(known ? Scrutiny::quick : Scrutiny::thorough) {
    for (std::size_t i = 0; known && i < known->partitions.size(); ++i) {
      known_[known->partitions[i].partition] = &known->partitions[i];
    }
    walk({}, {});
    std::ranges::sort(found.partitions, [&](const ListedPartition& a, const ListedPartition& b) {
      return schema::partition_precedes(table, a.partition, b.partition);
    });
  }

  Locations found;
  /// What outside readers would take for part of the table, and we do not.
  std::vector<io::Path> strays;

private:
  void walk(const io::Path& path, const binlog::Partition& values) {
    const DirectoryStamp stamp = stamp_of(*fs_, top_ / path);
    if (values.size() == table_->partitioning_columns.size()) {
      const auto old = known_.find(values);
      const bool is_known =
          old != known_.end() && old->second->stamp == stamp && old->second->problem.empty();
      found.partitions.push_back(is_known ? *old->second : read(values, stamp, top_ / path));
      return;
    }
    found.directories.emplace_back(path.string(), stamp);
    const schema::PartitioningColumn& column = table_->partitioning_columns[values.size()];
    for (const io::DirectoryEntry& entry : fs_->list(top_ / path)) {
      const auto value = directory_value(column, entry.name);
      if (entry.is_directory && value && is_canonical(column, *value)) {
        binlog::Partition longer = values;
        longer.push_back(*value);
        walk(path / entry.name, longer);
      } else if (entry.is_directory ? entry.name != locations_table_name
                                    : is_data_file_name(entry.name)) {
        strays.push_back(top_ / path / entry.name);
      }
    }
  }

  ListedPartition read(const binlog::Partition& partition, DirectoryStamp stamp,
                       const io::Path& directory) {
    ListedPartition listed{partition, stamp};
    try {
      const Manifest manifest =
          read_settled([&] { return read_manifest(*fs_, directory, scrutiny_); });
      for (const HistoryFile& file : manifest.files) {
        listed.files.push_back({file.name, file.internal_partition, file.size_bytes,
                                file.written_nanos, file.schema_version});
        for (const RowGroup& group : file.row_groups) {
          listed.files.back().row_group_sizes.push_back(group.rows);
        }
      }
    } catch (const Error& error) {
      listed.problem = error.what();
    }
    return listed;
  }

  io::FileSystem* fs_;
  const schema::Table* table_;
  io::Path top_;
  Scrutiny scrutiny_;
  std::map<binlog::Partition, const ListedPartition*> known_;
};

/// The caller holds the lock.
Locations rewrite(const io::Root& root, const schema::Table& table,
                  const std::optional<Locations>& known) {
  const io::Path top = history_directory(root, table.name);
  if (!root.fs().stat(top)) {
    return {};
  }
  if (const auto info = root.fs().stat(top / locations_table_name); !info || !info->is_directory) {
    root.fs().remove(top / locations_table_name);
    root.fs().make_directory(top / locations_table_name);
  }
  return store_locations(root, table, Scan(root, table, known).found);
}

bool is_fresh(const io::Root& root, const schema::Table& table, const Locations& known) {
  const io::Path top = history_directory(root, table.name);
  return std::ranges::all_of(known.directories,
                             [&](const auto& directory) {
                               return stamp_of(root.fs(), top / directory.path) == directory.stamp;
                             }) &&
         has_intact_parquet(root, table.name, known);
}

Locations repair_if_allowed(const io::Root& root, const schema::Table& table,
                            const std::optional<Locations>& known) {
  try {
    if (const auto lock = io::Lock::try_take(root, lock_name(table))) {
      return rewrite(root, table, known);
    }
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): a reader need not be able to write
  }
  return Scan(root, table, known).found;
}

} // namespace

std::uint64_t ListedFile::rows() const {
  return std::reduce(row_group_sizes.begin(), row_group_sizes.end());
}

std::vector<binlog::Partition> list_history_partitions(const io::Root& root,
                                                       const schema::Table& table) {
  if (!root.fs().stat(history_directory(root, table.name))) {
    return {};
  }
  if (table.partitioning_columns.empty()) {
    return {{}};
  }
  std::optional<Locations> known = load_locations(root, table.name);
  if (!known || !is_fresh(root, table, *known)) {
    known = repair_if_allowed(root, table, known);
  }
  std::vector<binlog::Partition> partitions;
  partitions.reserve(known->partitions.size());
  for (ListedPartition& listed : known->partitions) {
    partitions.push_back(std::move(listed.partition));
  }
  return partitions;
}

std::vector<ListedPartition> update_locations_table(const io::Root& root,
                                                    const schema::Table& table) {
  return repair_if_allowed(root, table, load_locations(root, table.name)).partitions;
}

std::vector<ListedPartition> rebuild_locations_table(const io::Root& root,
                                                     const schema::Table& table) {
  const io::Lock lock = io::Lock::take(root, lock_name(table));
  return rewrite(root, table, std::nullopt).partitions;
}

std::vector<std::string> validate_locations_table(const io::Root& root,
                                                  const schema::Table& table) {
  const io::Path top = history_directory(root, table.name);
  if (!root.fs().stat(top)) {
    return {};
  }
  const Scan scan(root, table, std::nullopt);
  std::vector<std::string> problems;
  problems.reserve(scan.strays.size());
  for (const io::Path& path : scan.strays) {
    problems.push_back(fmt::format("{}: it is no partition of the table, and queries do not read "
                                   "it; move it out of historical/",
                                   path.string()));
  }
  const auto stale = [&](const std::string& cause) {
    problems.push_back(fmt::format("{}: {}; run `tailrace locations rebuild {}`",
                                   (top / locations_table_name).string(), cause,
                                   table.name.text()));
  };
  const std::optional<Locations> known = load_locations(root, table.name);
  std::map<binlog::Partition, std::vector<ListedFile>> listed;
  if (!known || !has_intact_parquet(root, table.name, *known)) {
    stale("it is missing or damaged");
  }
  for (std::size_t i = 0; known && i < known->partitions.size(); ++i) {
    listed[known->partitions[i].partition] = known->partitions[i].files;
  }
  for (const ListedPartition& actual : scan.found.partitions) {
    if (!actual.problem.empty()) {
      problems.push_back(actual.problem);
    } else if (known && listed[actual.partition] != actual.files) {
      stale(fmt::format("it does not list the files that {} has",
                        partition_directory(root, table, actual.partition).string()));
    }
    listed.erase(actual.partition);
  }
  for (const auto& gone : listed) {
    stale(fmt::format("it lists {}, which is gone",
                      partition_directory(root, table, gone.first).string()));
  }
  return problems;
}

} // namespace tailrace::storage
