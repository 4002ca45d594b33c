#include "tailrace/ingest/ingester.hpp"

#include "tailrace/ingest/obstacle_file.hpp"

namespace tailrace::ingest {
namespace {

/// 0 for a table that is not deployed, or whose schema cannot be read: its locations report that.
std::uint32_t version_of(listeners::ListenerSource& listeners, const binlog::TableName& name) {
  try {
    const auto table = listeners.current(name);
    return table ? table->version : 0;
  } catch (const Error&) {
    return 0;
  }
}

} // namespace

Ingester::Ingester(const io::Root& root, io::Lock lock, listeners::ListenerSource& listeners,
                   Report report)
    : lock_(std::move(lock)), catalog_(root.fs(), {root.logs()}),
      context_{root, &catalog_, &listeners,
               report ? std::move(report) : [](Severity, const std::string&) {},
               [this](bool is_unrecorded) { count_unrecorded(is_unrecorded); }} {
  io::Lock::try_take(root, unrecorded_trouble_lock); // creates its file while there is space
}

Ingester::Changes Ingester::take(LogCatalog::Changes found) {
  for (const std::string& warning : found.warnings) {
    context_.report(Severity::notice, warning);
  }
  Changes changes{{}, std::move(found.folders), std::move(found.failure)};
  for (const binlog::Location& changed : found.locations) {
    changes.locations.push_back(&location(changed));
  }
  return changes;
}

Ingester::Changes Ingester::scan() {
  context_.listeners->refresh();
  Changes changes = take(catalog_.scan());
  const std::scoped_lock lock(mutex_);
  changes.locations.append_range(std::exchange(unannounced_, {}));
  const binlog::TableName* table = nullptr;
  bool is_redeployed = false;
  for (auto& [location, ingester] : locations_) {
    if (table == nullptr || *table != location.table) {
      table = &location.table;
      const std::uint32_t version = version_of(*context_.listeners, *table);
      is_redeployed = std::exchange(versions_[*table], version) != version;
    }
    if (is_redeployed) {
      changes.locations.push_back(&ingester);
    }
  }
  return changes;
}

Ingester::Changes Ingester::notice(const io::Path& path, bool was_only_written) {
  if (const auto known = was_only_written ? catalog_.location_of(path) : std::nullopt) {
    return {.locations = {&location(*known)}};
  }
  return take(catalog_.scan(path));
}

std::vector<LocationIngester*> Ingester::find(const Scope& scope) {
  const Changes changes = scan();
  {
    const std::scoped_lock lock(mutex_);
    unannounced_.insert_range(changes.locations);
  }
  if (changes.failure) {
    throw Error(*changes.failure);
  }
  for (const binlog::Location& stored : stored_locations(root(), scope)) {
    location(stored);
  }
  std::vector<LocationIngester*> found = known_locations();
  std::erase_if(found,
                [&](const LocationIngester* each) { return !scope.contains(each->location()); });
  return found;
}

std::vector<LocationIngester*> Ingester::known_locations() {
  const std::scoped_lock lock(mutex_);
  std::vector<LocationIngester*> all;
  for (auto& entry : locations_) {
    all.push_back(&entry.second);
  }
  return all;
}

LocationIngester& Ingester::location(const binlog::Location& location) {
  const std::scoped_lock lock(mutex_);
  return locations_.try_emplace(location, context_, location).first->second;
}

CatchUpReport Ingester::catch_up(const Scope& scope) {
  CatchUpReport report;
  Workspace workspace;
  const std::vector<LocationIngester*> locations = find(scope);
  for (LocationIngester* location : locations) {
    for (LocationIngester::Turn turn{.has_more = true}; turn.has_more;) {
      turn = location->take_turn(workspace, turn_budget_bytes);
      report.rows += turn.rows;
    }
    location->checkpoint();
  }
  report.obstacles = obstacles_of(locations);
  return report;
}

void Ingester::count_unrecorded(bool is_unrecorded) {
  const std::scoped_lock lock(unrecorded_mutex_);
  is_unrecorded ? ++unrecorded_ : --unrecorded_;
  try {
    if (unrecorded_ == 0) {
      unrecorded_lock_.reset();
    } else if (!unrecorded_lock_) {
      unrecorded_lock_ = io::Lock::try_take(root(), unrecorded_trouble_lock);
    }
  } catch (const Error& error) {
    context_.report(Severity::error, error.what());
  }
}

std::vector<Obstacle> obstacles_of(const std::vector<LocationIngester*>& locations) {
  std::vector<Obstacle> obstacles;
  for (const LocationIngester* location : locations) {
    if (auto obstacle = location->obstacle()) {
      obstacles.push_back(std::move(*obstacle));
    }
  }
  return obstacles;
}

std::vector<binlog::Location> stored_locations(const io::Root& root, const Scope& scope) {
  std::vector<binlog::Location> locations;
  for (const auto& table :
       scope.table ? std::vector{*scope.table} : storage::list_intraday_tables(root)) {
    for (const auto& partition : scope.partition ? std::vector<binlog::Partition>{*scope.partition}
                                                 : storage::list_intraday_partitions(root, table)) {
      locations.append_range(storage::list_intraday_locations(root, table, partition));
    }
  }
  std::erase_if(locations,
                [&](const binlog::Location& location) { return !scope.contains(location); });
  return locations;
}

} // namespace tailrace::ingest
