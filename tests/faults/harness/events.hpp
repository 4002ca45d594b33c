#pragma once

// The table that the fault tests fill. Every value of a row follows from its source, day and
// sequence number, so a reader can check a row that it has never seen.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tailrace/binlog/table_writer.hpp"
#include "tailrace/listeners/listener_source.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::testing {

inline constexpr const char* root_path = "/data";

/// A broken promise. It is no Error, so that nothing takes it for an injected fault.
class Violation : public std::logic_error {
public:
  using std::logic_error::logic_error;
};

/// The sequence numbers of some rows, in order.
using Sequences = std::vector<std::int64_t>;

/// `first`, `first + 1` and so on.
Sequences count_from(std::int64_t first, std::size_t count);

struct Event {
  std::string source;
  std::int64_t sequence = 0;
  std::int64_t day = 0; ///< since 1970

  std::int64_t time_nanos() const;
  /// What the partition index holds. New keys keep coming, and some rows have none.
  std::optional<std::string> key() const;
  /// Mostly short, and at times longer than a page.
  std::string text() const;
};

/// Test.Events: partitioned by day, with the columns Time, Writer, Sequence, Key and Text.
std::shared_ptr<const schema::Table> events_table();
binlog::LogDescription events_description();
binlog::Location events_location(const std::string& source, std::int64_t day = 0);
/// Copies each log column to the table, as a generated listener would.
std::unique_ptr<listeners::ListenerSource> events_listeners();

void add_events(binlog::TableWriter& writer, const std::vector<Event>& events,
                binlog::Transaction transaction);

/// The `purged` rows, and then those that a state names. Throws a Violation unless every value and
/// row number is right, and the partition index equals a scan of them all.
Sequences read_events(const io::Root& root, const binlog::Location& location,
                      const storage::LocationState& state, Sequences purged = {});

} // namespace tailrace::testing
