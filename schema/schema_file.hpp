#pragma once

#include <string>
#include <vector>

namespace tailrace::schema {

/// The XML of one table.
struct SchemaFile {
  /// What messages call it.
  std::string path;
  std::string text;
};

SchemaFile read_schema_file(const std::string& path);

/// Reads the files, and every `*.schema` below those paths that are folders.
std::vector<SchemaFile> read_schema_files(const std::vector<std::string>& paths);

} // namespace tailrace::schema
