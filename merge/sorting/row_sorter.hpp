#pragma once

// Puts any number of rows into the order of a data file, within a memory budget.
//
// Each stretch is sorted alone into a run, which fits the processor's cache. All runs are then cut
// at the same keys, and each cut is sorted again into one row group. When the runs fill the budget,
// their cuts go to a file as new runs; those hardly overlap, so the last cutting stays cheap and no
// row passes through the file twice. Runs that overfill the budget once at most go there as they
// are.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tailrace/merge/job_options.hpp"
#include "tailrace/merge/stretches.hpp"

namespace tailrace::merge {

/// One row group, sorted. It lasts for the call that it is passed to.
struct SortedRows {
  /// Counts the row groups in order, from 0.
  std::size_t number = 0;
  std::size_t worker = 0; ///< below `JobOptions::usable_threads`
  std::uint32_t writable = 0;
  std::size_t rows = 0;
  /// Gives one of the `file_columns`, valid until the next call. A dictionary has just the strings
  /// that the rows use, and `_source` always has one.
  std::function<binlog::ColumnView(std::size_t)> column;
};

struct SortInput {
  std::vector<Stretch> stretches;
  /// Every source that they have, in row order.
  std::vector<std::string> sources;
  /// Whether the stretches, one after another, are in row order.
  bool is_in_row_order = true;
  /// Otherwise `keyFormula` is not asked, and all rows go to writable partition 0.
  bool is_spread = true;
};

/// Sorts by grouping columns, sort columns and row order. `consume` is called from several threads
/// at once. `on_rows` hears of each row twice: when it is read, and when it has been consumed.
void sort_rows(const io::Root& root, const schema::Table& table, const binlog::Partition& partition,
               const SortInput& input, const io::Path& spill_path, const JobOptions& options,
               const std::function<void(const SortedRows&)>& consume,
               const std::function<void(std::uint64_t)>& on_rows);

} // namespace tailrace::merge
