#pragma once

// What commands ask of the one writer of the intraday store. Each call does the work itself when
// nobody holds the ingest lock, and otherwise asks the holder and waits. Failures throw.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::ingest {

/// Held by whoever writes to the intraday store: the daemon, or a command while there is none.
inline constexpr std::string_view ingest_lock = "ingest";
/// Held by the daemon alone.
inline constexpr std::string_view daemon_lock = "daemon";

/// A notice tells of something past, such as a stray file; a warning or error, of an obstacle.
enum class Severity : std::uint8_t { info, notice, warning, error };
/// Takes messages for people, from any thread.
using Report = std::function<void(Severity, const std::string&)>;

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

  /// One line with all of the above.
  std::string text() const;
};

struct CatchUpReport {
  std::uint64_t rows = 0; ///< that became visible meanwhile
  std::vector<Obstacle> obstacles;
  /// From the start until the last row was visible, and until it was synced.
  double visible_seconds = 0;
  double durable_seconds = 0;
};

/// Takes in what the logs in scope hold now and checkpoints it, so that those rows are both
/// visible and in `storage::read_durable_state`.
CatchUpReport catch_up(const io::Root& root, const Scope& scope);
/// The same, with messages about stray files and voided tails when it does the work itself.
CatchUpReport catch_up_aloud(const io::Root& root, const Scope& scope, const Report& report);

/// Durably drops a location's intraday rows numbered below `end_row`. The files go once no reader
/// holds them. The ledger and the partition index stay, and row numbers go on. The caller has made
/// sure that the rows may go.
void drop_rows(const io::Root& root, const binlog::Location& location, std::uint64_t end_row);

struct SkipReport {
  /// Which frames and bytes, and how many rows.
  std::string given_up;
  std::uint64_t rows = 0;
  /// False when nothing intact tells how many rows there were, so that `rows` is the least.
  bool is_exact = true;
};

/// Gives up the transactions that damage in `log` touches, or the missing log before it, if that is
/// what holds its location up; and then catches up. The ledger keeps what was given up.
std::pair<SkipReport, CatchUpReport> skip_damage(const io::Root& root, const io::Path& log,
                                                 bool dry_run);

struct RebuildReport {
  binlog::Location location;
  std::uint64_t rows = 0;
};

/// Makes each location's stored rows and indexes again from its logs, and then catches up. Rows
/// keep their numbers. A location whose logs are not all there is refused and left as it was.
std::pair<std::vector<RebuildReport>, CatchUpReport> rebuild(const io::Root& root,
                                                             const Scope& scope, bool dry_run);

} // namespace tailrace::ingest
