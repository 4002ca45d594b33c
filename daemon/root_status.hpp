#pragma once

// All that `status` shows: the locations, the expected sources, the schedule and the daemon.

#include <map>
#include <optional>

#include "tailrace/daemon/announcement.hpp"
#include "tailrace/daemon/config.hpp"
#include "tailrace/daemon/maintenance_record.hpp"
#include "tailrace/ingest/status.hpp"

namespace tailrace::daemon {

/// A source that tailrace.toml expects.
struct Feed {
  enum class State : std::uint8_t { off_hours, ok, silent };

  binlog::TableName table;
  /// Empty when any source of the table will do.
  std::string source;
  State state = State::ok;
  /// When a row of it was last taken in; 0 for never.
  std::int64_t last_row_nanos = 0;
  std::chrono::milliseconds max_silence{};

  /// Its table and source.
  std::string name() const;
  std::string_view state_name() const;
  /// Says that it is silent, in words that stay the same for as long as it is.
  std::string breach() const;
};

struct RootStatus : ingest::Status {
  std::int64_t read_nanos = 0;
  /// The deployed tables in scope.
  std::vector<binlog::TableName> tables;
  std::vector<Feed> feeds;
  std::map<binlog::TableName, MaintenanceRecord> schedules;
  std::map<std::string, Endpoint> endpoints;

  /// A line for each problem and each stuck location. Empty when it is healthy.
  std::vector<std::string> troubles() const;
};

/// Silent feeds and failures of the schedule are among the problems. Use it from one thread at a
/// time; later reads are quicker.
class RootStatusReader {
public:
  explicit RootStatusReader(const io::Root& root) : root_(root), locations_(root) {}

  RootStatus read(const Config& config, const ingest::Scope& scope = {});
  /// By the settings in the root's file, whose mistakes are a problem too.
  RootStatus read(const ingest::Scope& scope);

private:
  void add_tables(const Config& config, const ingest::Scope& scope, RootStatus& status);

  io::Root root_;
  ingest::StatusReader locations_;
  std::optional<schema::Catalog> catalog_;
};

/// `2013-10-08T13:30:00Z`.
std::string utc_text(std::int64_t nanos);

} // namespace tailrace::daemon
