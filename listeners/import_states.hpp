#pragma once

#include <memory>
#include <vector>

#include "tailrace/index/import_state.hpp"
#include "tailrace/storage/intraday/location_writer.hpp"

namespace tailrace::listeners {

/// Runs a table's ImportStates for one location. The writer must outlive it, and after a failure
/// both are dropped.
class ImportStates {
public:
  /// Whether a location's derived blocks are those that the table asks for.
  static bool are_current(const schema::Table& table, const storage::LocationState& state);

  /// Call after a purge. Forgets what would only take up space; it is built again for the rows
  /// left.
  static void forget_purged(storage::LocationState& state);

  /// Restores each state, builds from the stored rows those that are new, and forgets the rest.
  ImportStates(const schema::Table& table, storage::LocationWriter& writer);

  /// Call with each block before the writer appends it.
  void add(storage::BlockBuilder& rows);

private:
  void add(index::ImportState& state, const index::Rows& rows);

  storage::LocationWriter* writer_;
  std::vector<std::unique_ptr<index::ImportState>> states_;
};

} // namespace tailrace::listeners
