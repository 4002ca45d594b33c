#pragma once

#include <string>
#include <vector>

#include "tailrace/io/posix_file_system.hpp"

namespace tailrace::cli {

/// The file itself, or the files below a folder, in order of name. As the tailer does, it leaves
/// out hidden names. What cannot be listed is given as a file, so that reading it fails in its
/// turn.
inline std::vector<std::string> files_at(const std::string& path) {
  io::FileSystem& fs = io::real_file_system();
  std::vector<io::DirectoryEntry> entries;
  try {
    if (const auto info = fs.stat(path); !info || !info->is_directory) {
      return {path};
    }
    entries = fs.list(path);
  } catch (const Error&) {
    return {path};
  }
  std::vector<std::string> files;
  for (const io::DirectoryEntry& entry : entries) {
    if (!entry.name.starts_with('.')) {
      files.append_range(files_at(io::Path(path) / entry.name));
    }
  }
  return files;
}

} // namespace tailrace::cli
