#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tailrace/merge/partition_change.hpp"
#include "tailrace/merge/sorting/row_sorter.hpp"

namespace tailrace::merge {

/// Sorts the rows into synced files in the change's directory, with their indexes: one for each
/// writable partition that gets rows, or one for a side-fill, whose input has just its source.
/// `on_rows` is as for `sort_rows`.
std::vector<storage::HistoryFile>
write_data_files(const PartitionChange& change, const SortInput& input, storage::FileKind kind,
                 const JobOptions& options, const std::function<void(std::uint64_t)>& on_rows);

} // namespace tailrace::merge
