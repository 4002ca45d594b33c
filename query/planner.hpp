#pragma once

// From a table and a filter to the blocks and row groups that are worth reading.

#include <cstdint>

#include "tailrace/query/stored_table.hpp"

namespace tailrace::query {

/// `intraday` is the rows that are not merged yet, so that the two tiers make up the table.
enum class Tier : std::uint8_t { both, intraday, historical };

/// Units come partition by partition: its Parquet files, then its intraday blocks in row order.
ScanPlan plan_table(StoredTable& table, const ScanRequest& request, Tier tier = Tier::both);

/// The same for one partition.
ScanPlan plan_partition(StoredTable& table, const PartitionValues& partition,
                        const ScanRequest& request, Tier tier = Tier::both);

} // namespace tailrace::query
