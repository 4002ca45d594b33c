#pragma once

#include <memory>
#include <string>
#include <variant>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/listeners/plugin.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::listeners {

struct Listener {
  /// The version of the table whose columns it fills.
  std::shared_ptr<const schema::Table> table;
  /// Stays callable for the life of the process.
  FrameListener on_frame = nullptr;
};

/// No deployed schema fits a log yet.
struct NoListener {
  std::string cause;
  std::string remedy;
};

/// Finds the listener for a log. Any thread may call it, once or more for every batch of rows, so
/// it answers from memory.
class ListenerSource {
public:
  virtual ~ListenerSource() = default;

  /// The listener of the newest version of the table that has the log's layout; or, to replay rows
  /// as they were first taken in, of exactly `version`. Throws when one cannot be built or loaded.
  virtual std::variant<Listener, NoListener> find(const binlog::LogHeader& log,
                                                  std::optional<std::uint32_t> version) = 0;
  /// The table's newest version, or null.
  virtual std::shared_ptr<const schema::Table> current(const binlog::TableName& table) = 0;
  /// Notices schemas deployed since the last call.
  virtual void refresh() = 0;
};

} // namespace tailrace::listeners
