#include "tailrace/merge/verification.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "tailrace/index/history/index_files.hpp"
#include "tailrace/index/partition_index.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/row_hashes.hpp"
#include "tailrace/merge/selection.hpp"
#include "tailrace/merge/stretches.hpp"
#include "tailrace/schema/merge_settings.hpp"
#include "tailrace/schema/validation.hpp"

namespace tailrace::merge {
namespace {

using storage::FileSnapshot;
using storage::PartitionSnapshot;
using storage::SourceSnapshot;

/// The numbers of a source's rows that history must have, and that intraday has too.
struct Expectation {
  std::uint64_t whole_from = 0;
  std::uint64_t compared_from = 0;
  std::uint64_t end_row = 0;
};

/// What one tier has of a source, in sums that no order changes.
struct Tally {
  std::uint64_t rows = 0; ///< from `whole_from` on
  std::uint64_t compared_rows = 0;
  std::uint64_t checksum = 0;

  void add(const Tally& other) {
    *this = {rows + other.rows, compared_rows + other.compared_rows, checksum + other.checksum};
  }
};

Expectation expect(const PartitionSnapshot& partition, const SourceSnapshot& source) {
  const storage::MergedSource* merged = partition.manifest->find_source(source.location.source);
  if (merged == nullptr) {
    return {};
  }
  const std::uint64_t end = merged->end_row;
  const std::uint64_t whole_from =
      std::min(end, std::max(merged->whole_from, source.replaced_below));
  // A merge since the state was read, or a directory from elsewhere, leaves nothing to compare
  // with.
  return {whole_from,
          source.state.end_row < end ? end : std::clamp(source.state.first_row, whole_from, end),
          end};
}

class Comparison {
public:
  Comparison(const storage::TableSnapshot& table, const PartitionSnapshot& partition,
             const JobOptions& options)
      : partition_(&partition), options_(&options), columns_(file_columns(table.table())) {
    for (const SourceSnapshot& source : partition.sources) {
      expected.push_back(expect(partition, source));
    }
  }

  /// By source. `from` and `to` are the shares of the whole work that this takes it between.
  std::vector<Tally> tally(std::span<const Stretch> stretches, double from, double to) const {
    std::vector<Tally> totals(expected.size());
    std::mutex mutex;
    std::size_t done = 0;
    io::run_in_parallel(
        options_->usable_threads(), stretches.size(), [&](std::size_t, std::size_t i) {
          options_->check_stop();
          const std::vector<Tally> part = tally(stretches[i].read(columns_));
          const std::scoped_lock lock(mutex);
          for (std::size_t source = 0; source < totals.size(); ++source) {
            totals[source].add(part[source]);
          }
          if (options_->on_progress) {
            options_->on_progress(
                partition_->partition,
                std::lerp(from, to,
                          static_cast<double>(++done) / static_cast<double>(stretches.size())));
          }
        });
    return totals;
  }

  std::vector<Expectation> expected;

private:
  std::vector<Tally> tally(const storage::HistoryRows& rows) const {
    const binlog::ColumnView& names = rows.columns[columns_.size() - 2].view;
    const binlog::ColumnView& numbers = rows.columns.back().view;
    const std::vector<std::uint64_t> hashes = hash_rows(rows.columns, rows.rows);
    std::vector<Tally> totals(expected.size());
    std::size_t source = 0;
    for (std::size_t row = 0; row < rows.rows; ++row) {
      if (row == 0 || names.codes == nullptr || names.code(row) != names.code(row - 1)) {
        const SourceSnapshot* found = partition_->find_source(names.at<std::string_view>(row));
        if (found == nullptr) {
          throw Error("history has rows of a source that its manifest lacks");
        }
        source = static_cast<std::size_t>(found - partition_->sources.data());
      }
      const auto number = numbers.at<std::uint64_t>(row);
      const bool is_compared = number >= expected[source].compared_from;
      totals[source].add(
          {number >= expected[source].whole_from, is_compared, is_compared ? hashes[row] : 0});
    }
    return totals;
  }

  const PartitionSnapshot* partition_;
  const JobOptions* options_;
  std::vector<schema::Column> columns_;
};

std::vector<std::string> broken_rules(const storage::TableSnapshot& table,
                                      const PartitionSnapshot& partition,
                                      const JobOptions& options) {
  schema::Validation validation(table.table());
  if (!validation.has_rules() || partition.files.empty()) {
    return {};
  }
  std::vector<schema::Column> columns{storage::source_column()};
  for (const std::size_t position : validation.columns()) {
    columns.push_back(table.table().columns[position]);
  }
  // A late file goes on where the earlier ones of its writable partition end, unless each is
  // sorted.
  std::vector<FileSnapshot> files = partition.files;
  std::ranges::stable_sort(files, {},
                           [](const FileSnapshot& file) { return file.file->internal_partition; });
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (i > 0 && (files[i].file->internal_partition != files[i - 1].file->internal_partition ||
                  !schema::merge_settings(table.table()).sort.empty())) {
      validation.restart_order();
    }
    for (const Stretch& stretch : file_stretches(table.root().fs(), files[i])) {
      options.check_stop();
      const storage::HistoryRows rows = stretch.read(columns);
      std::vector<binlog::ColumnView> views(columns.size());
      std::ranges::transform(rows.columns, views.begin(), &storage::MappedColumn::view);
      validation.add(views.front(), std::span(views).subspan(1));
    }
  }
  return validation.failures();
}

} // namespace

Verdict verify_history(const storage::TableSnapshot& table, const PartitionSnapshot& partition,
                       const JobOptions& options) {
  const Comparison comparison(table, partition, options);
  std::vector<Stretch> history;
  for (const FileSnapshot& file : partition.files) {
    storage::HistoryReader(table.root().fs(), file).check_bytes();
    index::check_index_files(table.root().fs(), table.table(), file);
    history.append_range(file_stretches(table.root().fs(), file));
  }
  std::vector<Stretch> intraday;
  for (std::size_t i = 0; const Expectation& expected : comparison.expected) {
    intraday.append_range(intraday_stretches(table.root(), partition.sources[i++],
                                             expected.compared_from, expected.end_row));
  }
  const std::vector<Tally> merged = comparison.tally(history, 0, 0.6);
  const std::vector<Tally> original = comparison.tally(intraday, 0.6, 1);

  Verdict verdict{.history_rows = count_rows(history), .compared_rows = count_rows(intraday)};
  for (std::size_t i = 0; i < merged.size(); ++i) {
    const std::string where = partition.sources[i].location.text();
    const std::uint64_t rows = comparison.expected[i].end_row - comparison.expected[i].whole_from;
    if (merged[i].rows != rows) {
      verdict.problems.push_back(
          fmt::format("{}: expected {} rows in history, found {}", where, rows, merged[i].rows));
    } else if (merged[i].compared_rows != original[i].compared_rows ||
               merged[i].checksum != original[i].checksum) {
      verdict.problems.push_back(fmt::format(
          "{}: the contents of {} rows have checksum {:016x} in intraday and {:016x} in history",
          where, original[i].compared_rows, original[i].checksum, merged[i].checksum));
    }
  }
  for (const std::string& failure : broken_rules(table, partition, options)) {
    verdict.problems.push_back(partition_title(table.table(), partition.partition) + ": " +
                               failure);
  }
  return verdict;
}

std::vector<std::string> verify_intraday(const storage::TableSnapshot& table,
                                         const PartitionSnapshot& partition,
                                         const JobOptions& options) {
  const std::vector<schema::Column> keys = index::partition_index_keys(table.table());
  std::vector<std::string> problems(partition.sources.size());
  io::run_in_parallel(options.usable_threads(), problems.size(), [&](std::size_t, std::size_t i) {
    const SourceSnapshot& source = partition.sources[i];
    options.check_stop();
    try {
      storage::read_checkpoint(table.root(), source.location);
      for (const storage::Extent& extent : source.state.all_extents()) {
        std::ranges::for_each(storage::read_blocks(table.root(), source.location, {extent}),
                              &storage::Block::check);
      }
      if (!keys.empty()) {
        problems[i] =
            index::check_partition_index(table.root(), source.location, source.state, keys)
                .value_or("");
      }
    } catch (const Error& error) {
      problems[i] = error.what();
    }
  });
  std::erase(problems, "");
  return problems;
}

} // namespace tailrace::merge
