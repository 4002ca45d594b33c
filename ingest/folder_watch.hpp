#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <vector>

#include "tailrace/io/file_system.hpp"

namespace tailrace::ingest {

/// Hints from inotify that names in some folders changed. Hints can be lost, and without inotify
/// there are none, so its user also scans. One thread waits, and any may make the other calls.
class FolderWatch {
public:
  struct Hint {
    io::Path path;
    bool was_only_written = false;
  };

  struct Hints {
    std::vector<Hint> changes;
    bool some_were_lost = false;
  };

  FolderWatch();
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;
  ~FolderWatch();

  enum class Added : std::uint8_t { now, before, refused };
  Added watch(const io::Path& folder);

  /// Waits for a hint, an `interrupt` or the timeout.
  Hints wait(std::chrono::milliseconds timeout);
  void interrupt() const;

private:
  int inotify_;
  int interrupts_;
  std::mutex mutex_;
  std::map<int, io::Path> folders_;
};

} // namespace tailrace::ingest
