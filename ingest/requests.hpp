#pragma once

// What commands ask of the one writer of the intraday store. Each call does the work itself when
// nobody holds the ingest lock, and otherwise asks the holder and waits. Failures throw.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::ingest {

/// Some locations. What is left out matches all.
struct Scope {
  std::optional<binlog::TableName> table;
  std::optional<binlog::Partition> partition;
  std::optional<std::string> source;

  bool contains(const binlog::Location& location) const {
    return (!table || *table == location.table) &&
           (!partition || *partition == location.partition) &&
           (!source || *source == location.source);
  }
};

/// A location that could not take in all that its logs hold.
struct Obstacle {
  binlog::Location location;
  /// Otherwise it waits for something that may still come, such as a schema or an earlier log.
  bool is_stuck = false;
  std::string cause;
  std::string remedy;
};

struct CatchUpReport {
  std::uint64_t rows = 0; ///< that became visible meanwhile
  std::vector<Obstacle> obstacles;
};

/// Takes in what the logs in scope hold now and checkpoints it, so that those rows are both
/// visible and in `storage::read_durable_state`.
CatchUpReport catch_up(const io::Root& root, const Scope& scope);

/// Durably drops a location's intraday rows numbered below `end_row`. The files go once no reader
/// holds them. The ledger and the partition index stay, and row numbers go on. The caller has made
/// sure that the rows may go.
void drop_rows(const io::Root& root, const binlog::Location& location, std::uint64_t end_row);

} // namespace tailrace::ingest
