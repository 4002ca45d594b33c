#pragma once

// The logs on a producer's host.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tailrace/ingest/log_catalog.hpp"

namespace tailrace::ship {

struct LocalLog {
  /// The best of the files that hold it.
  ingest::FoundLog found;
  /// Where the next log says that its good data ends.
  std::optional<std::uint64_t> end_offset;
};

/// Any thread may call it.
class LocalLogs {
public:
  LocalLogs(io::FileSystem& fs, const io::Path& folder)
      : fs_(&fs), folder_(folder), catalog_(fs, {folder}) {}

  io::FileSystem& fs() const { return *fs_; }
  const ingest::LogCatalog& catalog() const { return catalog_; }
  /// Looks at every file.
  ingest::LogCatalog::Changes scan();

  /// Oldest first, as of the last scan.
  std::vector<LocalLog> in_order(const binlog::Location& location) const;
  /// Throws an Error when the file is gone, or holds another log by now.
  std::unique_ptr<io::File> open(const ingest::FoundLog& log);
  /// Syncs the open log and its name, which its producer may not have done, and gives the offset
  /// that it is durable up to.
  std::uint64_t make_durable(const LocalLog& log, io::File& file);
  /// Deletes every file that holds the log.
  void remove(const binlog::Location& location, const binlog::LogId& id);

private:
  struct Durability {
    /// Held during a sync, so that one server's thread cannot miss a failure that another's met.
    std::mutex mutex;
    /// Nothing until the name is synced.
    std::optional<std::uint64_t> offset;
    bool has_failed = false;
  };

  std::shared_ptr<Durability> durability_of(const binlog::LogId& id);

  io::FileSystem* fs_;
  io::Path folder_;
  ingest::LogCatalog catalog_;
  /// Halfway through a scan, the catalog may have a log and not yet an older one.
  mutable std::mutex scan_mutex_;
  std::mutex mutex_;
  std::map<binlog::LogId, std::shared_ptr<Durability>> durability_;
};

} // namespace tailrace::ship
