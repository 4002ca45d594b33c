#include "tailrace/storage/history/layout.hpp"

#include <fmt/format.h>

#include <set>

#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::storage {
namespace {

constexpr std::uint64_t max_manifest_bytes = std::uint64_t{1} << 30U;

io::Path table_path(const binlog::TableName& table) {
  return io::Path(io::escape_name(table.name_space)) / io::escape_name(table.name);
}

/// Outside readers take these values for null, unless a letter of them is escaped.
bool reads_as_null(std::string_view value) {
  return schema::same_name(value, "NULL") || value == "__HIVE_DEFAULT_PARTITION__";
}

std::string escape_value(std::string_view value) {
  return reads_as_null(value) ? "%" + io::to_hex(value.substr(0, 1)) + std::string(value.substr(1))
                              : io::escape_name(value);
}

void check_files(io::FileSystem& fs, const io::Path& directory, const Manifest& manifest,
                 bool has_manifest) {
  std::set<std::string> present;
  for (const io::DirectoryEntry& entry : fs.list(directory)) {
    if (is_data_file_name(entry.name)) {
      present.insert(entry.name);
    }
  }
  for (const HistoryFile& file : manifest.files) {
    if (present.erase(file.name) == 0) {
      throw damaged_history("the file is missing", directory / file.name);
    }
  }
  if (present.empty()) {
    return;
  }
  const std::string remedy = "move it out of historical/ and add its rows with `tailrace sidefill`";
  if (!has_manifest) {
    throw Error(fmt::format("the manifest is missing, so nothing says which rows {} holds",
                            *present.begin()),
                (directory / manifest_name).string(),
                "restore the manifest; or, for a file put there by hand, " + remedy);
  }
  throw Error("the file is not in the partition's manifest",
              (directory / *present.begin()).string(), remedy);
}

} // namespace

io::Path history_directory(const io::Root& root, const binlog::TableName& table) {
  return root.historical() / table_path(table);
}

io::Path partition_path(const schema::Table& table, const binlog::Partition& partition) {
  TAILRACE_ASSERT(partition.size() == table.partitioning_columns.size());
  io::Path path;
  for (std::size_t i = 0; i < partition.size(); ++i) {
    path /= table.partitioning_columns[i].name + "=" + escape_value(partition[i]);
  }
  return path;
}

io::Path partition_directory(const io::Root& root, const schema::Table& table,
                             const binlog::Partition& partition) {
  const io::Path directory = history_directory(root, table.name);
  return partition.empty() ? directory : directory / partition_path(table, partition);
}

std::optional<std::string> directory_value(const schema::PartitioningColumn& column,
                                           std::string_view name) {
  if (!name.starts_with(column.name + "=")) {
    return std::nullopt;
  }
  name.remove_prefix(column.name.size() + 1);
  auto value = io::unescape_name(name);
  if (!value && name.size() > 3) {
    for (const char first : {'N', 'n', '_'}) {
      if (const std::string text = first + std::string(name.substr(3));
          escape_value(text) == name) {
        value = text;
      }
    }
  }
  return value && escape_value(*value) == name ? value : std::nullopt;
}

io::Path work_directory(const io::Root& root, const binlog::TableName& table) {
  return root.path() / "merging" / table_path(table);
}

io::Path retired_directory(const io::Root& root, const binlog::TableName& table) {
  return work_directory(root, table) / "retired";
}

io::Path index_directory(const io::Root& root, const binlog::TableName& table,
                         const binlog::Partition& partition, const std::string& file_name) {
  return root.indexes() / table_path(table) / binlog::escape_partition(partition) /
         io::Path(file_name).stem();
}

Manifest read_manifest(io::FileSystem& fs, const io::Path& directory, Scrutiny scrutiny) {
  const auto info = fs.stat(directory);
  if (!info) {
    return {};
  }
  const io::Path path = directory / manifest_name;
  const auto bytes = io::read_file(fs, path, max_manifest_bytes);
  Manifest manifest = bytes ? decode_manifest(*bytes, path) : Manifest{};
  if (scrutiny == Scrutiny::none) {
    return manifest;
  }
  if (!bytes || scrutiny == Scrutiny::thorough ||
      info->modified_nanos != manifest.directory_nanos) {
    check_files(fs, directory, manifest, bytes.has_value());
  }
  if (scrutiny == Scrutiny::thorough) {
    for (const HistoryFile& file : manifest.files) {
      const std::uint64_t size = fs.stat(directory / file.name).value_or(io::FileInfo{}).size;
      if (size != file.size_bytes) {
        throw damaged_history(fmt::format("expected {} bytes, found {}", file.size_bytes, size),
                              directory / file.name);
      }
    }
  }
  return manifest;
}

Error damaged_history(const std::string& cause, const io::Path& path) {
  return Error(cause, path.string(),
               "restore it; or, if the partition has not been purged, move its directory out of "
               "historical/ and merge again");
}

} // namespace tailrace::storage
