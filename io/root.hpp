#pragma once

// Producers compile this header, so it is C++17.

#include <cstdlib>
#include <utility>

#include "tailrace/io/file_system.hpp"

namespace tailrace::io {

/// `$TAILRACE_ROOT`, else `./tailrace-data`.
inline Path default_root_path() {
  const char* configured = std::getenv("TAILRACE_ROOT");
  return configured != nullptr && *configured != '\0' ? configured : "tailrace-data";
}

/// A data root and the file system that it lies on, which must outlive it.
class Root {
public:
  Root(FileSystem& fs, Path path) : fs_(&fs), path_(std::move(path)) {}

  FileSystem& fs() const { return *fs_; }
  const Path& path() const { return path_; }
  Path schemas() const { return path_ / "schemas"; }
  Path logs() const { return path_ / "logs"; }
  Path intraday() const { return path_ / "intraday"; }
  Path historical() const { return path_ / "historical"; }
  Path indexes() const { return path_ / "indexes"; }
  Path locks() const { return path_ / "locks"; }

private:
  FileSystem* fs_;
  Path path_;
};

} // namespace tailrace::io
