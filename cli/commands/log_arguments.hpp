#pragma once

#include <string>
#include <vector>

#include "tailrace/io/posix_file_system.hpp"

namespace tailrace::cli {

/// The file itself, or the files below a folder, in order of name. As the tailer does, it leaves
/// out hidden names.
inline std::vector<std::string> files_at(const std::string& path) {
  io::FileSystem& fs = io::real_file_system();
  if (const auto info = fs.stat(path); !info || !info->is_directory) {
    return {path};
  }
  std::vector<std::string> files;
  for (const io::DirectoryEntry& entry : fs.list(path)) {
    if (!entry.name.starts_with('.')) {
      files.append_range(files_at(io::Path(path) / entry.name));
    }
  }
  return files;
}

} // namespace tailrace::cli
