#pragma once

// A declared data index over intraday rows. Ingestion adds a sorted run of entries each time that
// enough rows have come, with `_seq` as their positions. Queries scan the rows after the last run.

#include <memory>
#include <vector>

#include "tailrace/index/data_index.hpp"
#include "tailrace/index/import_state.hpp"
#include "tailrace/io/root.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::index {

inline constexpr std::uint64_t live_run_rows = std::uint64_t{1} << 18U;

std::unique_ptr<ImportState> make_live_index(std::vector<schema::Column> keys);

/// Whether these derived blocks are of no use once their rows are purged.
bool is_live_index(const storage::Derived& derived);

struct LiveIndex {
  /// A key has an entry for each run that it is in.
  std::vector<storage::Block> entries;
  /// It has no rows outside these, and of these all that are not purged.
  PositionRange rows;
};

/// Without entries when the location has none yet.
LiveIndex read_live_index(const io::Root& root, const binlog::Location& location,
                          const storage::LocationState& state,
                          const std::vector<schema::Column>& keys);

} // namespace tailrace::index
