#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tailrace/ingest/location_ingester.hpp"
#include "tailrace/io/locks.hpp"

namespace tailrace::ingest {

/// The one writer of a root's intraday store: its logs, its locations and the ingest lock. It has
/// no threads; a Scheduler gives it some. Any thread may call it.
class Ingester {
public:
  /// `lock` is the root's `ingest_lock`. The listeners must outlive it. Nothing is read yet.
  Ingester(const io::Root& root, io::Lock lock, listeners::ListenerSource& listeners,
           Report report = {});

  struct Changes {
    /// They last as long as the Ingester.
    std::vector<LocationIngester*> locations;
    std::vector<io::Path> folders;
    /// Set when some logs may have been missed.
    std::optional<Error> failure;
  };

  const io::Root& root() const { return context_.root; }
  /// Looks at every log and for new schemas, and gives the locations that may have work.
  Changes scan();
  /// The same for one name in a log folder. When it was only written to, nothing is read.
  Changes notice(const io::Path& path, bool was_only_written);
  /// Scans, and gives every location in scope that has logs or rows. Throws if it may miss some.
  std::vector<LocationIngester*> find(const Scope& scope);
  /// Those that were found so far.
  std::vector<LocationIngester*> known_locations();
  LocationIngester& location(const binlog::Location& location);

  /// What `ingest::catch_up` does, all on the calling thread.
  CatchUpReport catch_up(const Scope& scope = {});

private:
  Changes take(LogCatalog::Changes found);
  void count_unrecorded(bool is_unrecorded);

  io::Lock lock_;
  LogCatalog catalog_;
  IngestContext context_;
  std::mutex mutex_;
  std::map<binlog::Location, LocationIngester> locations_;
  std::map<binlog::TableName, std::uint32_t> versions_;
  /// Changes that a `find` saw, which the next `scan` still has to give.
  std::set<LocationIngester*> unannounced_;

  std::mutex unrecorded_mutex_;
  std::size_t unrecorded_ = 0;
  std::optional<io::Lock> unrecorded_lock_;
};

/// The obstacles of the locations, in their order.
std::vector<Obstacle> obstacles_of(const std::vector<LocationIngester*>& locations);

/// The locations in scope that have a directory in the intraday store.
std::vector<binlog::Location> stored_locations(const io::Root& root, const Scope& scope);

} // namespace tailrace::ingest
