#pragma once

// Incremental cursors: how far a job has come through a table. They count rows by `_seq`, which no
// merge, purge or restart changes. docs/analytics.md describes their files.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/root.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::query {

class StoredTable;

struct LocationMark {
  binlog::Partition partition;
  std::string source;
  std::uint64_t end_row = 0;
  std::uint64_t replaced_below = 0;
  /// Of the time column, to know which periods lose rows if these are replaced.
  storage::Bounds times;
};

/// One snapshot of a table: what a job read, or has committed.
struct Pin {
  std::string id;
  binlog::TableName table;
  /// Names this pin; and the commit that it follows, empty for none.
  std::string token;
  std::string previous_token;
  std::int64_t taken_nanos = 0;
  std::vector<LocationMark> marks; ///< by partition, and then by source

  const LocationMark* find(const binlog::Partition& partition, const std::string& source) const;
  /// The latest time of any row.
  std::optional<std::int64_t> last_event() const;
};

/// The pins that one connection has read and not yet committed, by id. Any thread may call it.
class ReadPins {
public:
  void put(const Pin& pin);
  /// Throws an Error when it has none for the id.
  Pin take(const std::string& id);

private:
  std::mutex mutex_;
  std::map<std::string, Pin> pins_;
};

/// The last commit of a cursor. Throws an Error when the cursor belongs to another table.
std::optional<Pin> read_cursor(const io::Root& root, const std::string& id,
                               const binlog::TableName& table);
/// Sorted by id.
std::vector<Pin> list_cursors(const io::Root& root);

/// The table as the snapshot has it. Nothing is stored.
Pin take_pin(StoredTable& table, const std::string& id, const std::optional<Pin>& committed);

/// Pins the table as it is now, durably, for a job that runs elsewhere, and returns the token.
std::string begin_cursor(const io::Root& root, const std::string& table, const std::string& id);
/// Throws an Error when there is no such pin, as after another commit.
Pin read_pin(const io::Root& root, const std::string& id, const std::string& token);

/// Moves the cursor to the pin, once its rows are durable. Throws an Error when another commit has
/// come since the pin was taken. Committing the same pin again does nothing.
void commit_pin(const io::Root& root, const Pin& pin);
/// The next run gives everything. False when there was no such cursor.
bool reset_cursor(const io::Root& root, const std::string& id, bool dry_run);

} // namespace tailrace::query
