#include "tailrace/schema/schema_file.hpp"

#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

constexpr std::uint64_t max_schema_bytes = std::uint64_t{4} << 20U;

std::vector<SchemaFile> read_folder(const io::Path& folder) {
  std::vector<SchemaFile> files;
  for (const io::DirectoryEntry& entry : io::real_file_system().list(folder)) {
    if (entry.name.starts_with('.')) {
      continue;
    }
    if (entry.is_directory) {
      append(files, read_folder(folder / entry.name));
    } else if (entry.name.ends_with(".schema")) {
      files.push_back(read_schema_file(folder / entry.name));
    }
  }
  return files;
}

} // namespace

SchemaFile read_schema_file(const std::string& path) {
  auto text = io::read_file(io::real_file_system(), path, max_schema_bytes);
  if (!text) {
    throw Error("there is no such schema file", path);
  }
  return {path, std::move(*text)};
}

std::vector<SchemaFile> read_schema_files(const std::vector<std::string>& paths) {
  std::vector<SchemaFile> files;
  for (const std::string& path : paths) {
    const auto info = io::real_file_system().stat(path);
    const auto found =
        info && info->is_directory ? read_folder(path) : std::vector{read_schema_file(path)};
    if (found.empty()) {
      throw Error("the folder has no *.schema files", path);
    }
    append(files, found);
  }
  return files;
}

} // namespace tailrace::schema
