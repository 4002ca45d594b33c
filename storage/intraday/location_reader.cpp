#include "tailrace/storage/intraday/location_reader.hpp"

#include <fmt/format.h>

#include "tailrace/storage/intraday/state_files.hpp"

namespace tailrace::storage {
namespace {

io::Path table_directory(const io::Root& root, const binlog::TableName& table) {
  return root.intraday() / io::escape_name(table.name_space) / io::escape_name(table.name);
}

/// What the subdirectories stand for, leaving out those that are not ours.
template <class Unescape>
auto list_names(const io::Root& root, const io::Path& directory, Unescape unescape) {
  std::vector<typename decltype(unescape(""))::value_type> values;
  for (const io::DirectoryEntry& entry : root.fs().list(directory)) {
    if (auto value = unescape(entry.name); value && entry.is_directory) {
      values.push_back(std::move(*value));
    }
  }
  std::sort(values.begin(), values.end());
  return values;
}

} // namespace

io::Path location_directory(const io::Root& root, const binlog::Location& location) {
  // Joined as text, since each `/` of a path parses and allocates, and a query may need thousands.
  return fmt::format(
      "{}/{}/{}/{}/{}", root.intraday().native(), io::escape_name(location.table.name_space),
      io::escape_name(location.table.name), binlog::escape_partition(location.partition),
      io::escape_name(location.source));
}

io::Path extent_path(const io::Path& directory, const Extent& extent) {
  return directory / fmt::format("{:08}{}", extent.file, extent_suffix);
}

std::vector<binlog::TableName> list_intraday_tables(const io::Root& root) {
  std::vector<binlog::TableName> tables;
  for (const std::string& name_space : list_names(root, root.intraday(), io::unescape_name)) {
    const io::Path directory = root.intraday() / io::escape_name(name_space);
    for (const std::string& name : list_names(root, directory, io::unescape_name)) {
      tables.push_back({name_space, name});
    }
  }
  return tables;
}

std::vector<binlog::Partition> list_intraday_partitions(const io::Root& root,
                                                        const binlog::TableName& table) {
  return list_names(root, table_directory(root, table), binlog::unescape_partition);
}

std::vector<binlog::Location> list_intraday_locations(const io::Root& root,
                                                      const binlog::TableName& table,
                                                      const binlog::Partition& partition) {
  const io::Path directory = table_directory(root, table) / binlog::escape_partition(partition);
  return list_names(root, directory, [&](std::string_view name) {
    return io::unescape_name(name).transform(
        [&](const std::string& source) { return binlog::Location{table, partition, source}; });
  });
}

LocationState read_visible_state(const io::Root& root, const binlog::Location& location) {
  const io::Path directory = location_directory(root, location);
  auto state = read_visible_file(root.fs(), directory);
  return state ? std::move(*state) : read_checkpoint_file(root.fs(), directory);
}

LocationState read_checkpoint(const io::Root& root, const binlog::Location& location) {
  return read_checkpoint_file(root.fs(), location_directory(root, location));
}

LocationState read_durable_state(const io::Root& root, const binlog::Location& location) {
  LocationState state = read_checkpoint(root, location);
  if (state.generation != 0) {
    root.fs().sync_directory(location_directory(root, location));
  }
  return state;
}

void check_extent_sizes(const io::Root& root, const binlog::Location& location,
                        const LocationState& state) {
  const io::Path directory = location_directory(root, location);
  for (const Extent& extent : state.all_extents()) {
    const auto info = root.fs().stat(extent_path(directory, extent));
    if (!info || info->size < extent.size_bytes) {
      throw Error(info ? fmt::format("the file has {} bytes, but should have {}", info->size,
                                     extent.size_bytes)
                       : "the file is missing",
                  extent_path(directory, extent), rebuild_remedy);
    }
  }
}

std::vector<Block> read_blocks(const io::Root& root, const binlog::Location& location,
                               const std::vector<Extent>& extents) {
  const io::Path directory = location_directory(root, location);
  std::vector<Block> blocks;
  for (const Extent& extent : extents) {
    const io::Path path = extent_path(directory, extent);
    try {
      blocks.append_range(read_blocks(root.fs(), path, extent.size_bytes));
    } catch (const Error& error) {
      const bool is_damage = !error.code() || error.code() == std::errc::no_such_file_or_directory;
      throw is_damage ? Error(error.cause(), error.where(), rebuild_remedy) : error;
    }
    if (blocks.empty() ||
        blocks.back().first_row() + blocks.back().rows() != extent.first_row + extent.rows) {
      throw Error("the file does not hold the rows that the checkpoint says", path, rebuild_remedy);
    }
  }
  return blocks;
}

} // namespace tailrace::storage
