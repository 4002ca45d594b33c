#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tailrace/binlog/frame.hpp"
#include "tailrace/io/file_system.hpp"

namespace tailrace::ingest {

/// A file that holds a log, or a first part of one. Several may hold the same log.
struct FoundLog {
  io::Path path;
  io::FileInfo info; ///< when the header was read
  bool is_compressed = false;
  binlog::LogId id;
  binlog::LogId previous_id;
  std::uint64_t previous_end = 0;
  std::uint64_t sequence = 0;
  std::int64_t created_nanos = 0;
  binlog::LogPosition start;
};

/// A file that is named as a location's log, and whose header cannot be read.
struct UnreadableLog {
  io::Path path;
  bool is_unfinished = false;
  std::string reason;
};

struct LocationLogs {
  std::vector<FoundLog> logs;
  std::vector<UnreadableLog> unreadable;
};

/// Knows which files under the log folders belong to which location. It holds no descriptor, and
/// any thread may call it. Names that start with a dot are passed over.
class LogCatalog {
public:
  struct Changes {
    /// Whose files came, went or changed.
    std::set<binlog::Location> locations;
    /// Files that are no logs but may be taken for one, and folders that cannot be read, each once.
    std::vector<std::string> warnings;
    /// A file or folder that the system would not let us read, so that logs may have been missed.
    std::optional<Error> failure;
    /// Every folder that was looked at.
    std::vector<io::Path> folders;
  };

  LogCatalog(io::FileSystem& fs, std::vector<io::Path> folders)
      : fs_(&fs), folders_(std::move(folders)) {}

  /// Looks at every file.
  Changes scan();
  /// Looks at one file or folder, which may be new or gone.
  Changes scan(const io::Path& path);
  /// The location of a file that is known to be a log, without looking at it.
  std::optional<binlog::Location> location_of(const io::Path& path) const;
  /// Has the next scan read this file's header again.
  void doubt(const io::Path& path);

  std::vector<binlog::Location> locations() const;
  /// Those of all the files that are there now.
  std::vector<std::string> warnings() const;
  /// Never null.
  std::shared_ptr<const LocationLogs> logs_of(const binlog::Location& location) const;

private:
  struct Entry {
    std::optional<io::FileInfo> info; ///< nothing when it is to be read again
    std::optional<binlog::Location> location;
    std::optional<FoundLog> log;
    std::optional<UnreadableLog> unreadable;
    std::string warning;
    std::uint64_t last_scan = 0;
  };

  struct Listing {
    LocationLogs logs;
    /// A copy for readers, made when first asked for.
    mutable std::shared_ptr<const LocationLogs> shared;
  };

  void visit(const io::Path& path, int depth, Changes& changes);
  void visit_file(const io::Path& path, const io::FileInfo& info, Changes& changes);
  Entry read_entry(const io::Path& path, const io::FileInfo& info) const;
  void replace(const std::string& path, std::optional<Entry> entry, Changes& changes);

  io::FileSystem* fs_;
  std::vector<io::Path> folders_;
  std::mutex scan_mutex_;
  std::uint64_t scans_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> files_;
  std::map<binlog::Location, Listing> by_location_;
};

} // namespace tailrace::ingest
