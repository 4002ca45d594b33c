#include "tailrace/merge/jobs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tailrace/index/history/index_files.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/merge/verification.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"

namespace tailrace::merge {
namespace {

/// What a job did with one partition.
struct Outcome {
  /// Empty when there was nothing to do.
  std::string summary;
  std::uint64_t rows = 0;
  std::vector<std::string> problems;
};

JobReport for_each_partition(const io::Root& root, const schema::Table& table,
                             const Selection& selection, const JobOptions& options,
                             const std::function<Outcome(const binlog::Partition&)>& work) {
  JobReport report;
  for (const binlog::Partition& partition : select_partitions(root, table, selection)) {
    options.check_stop();
    Outcome outcome;
    try {
      outcome = work(partition);
    } catch (const Error& error) {
      options.check_stop();
      outcome.problems.emplace_back(error.what());
    }
    for (std::string& problem : outcome.problems) {
      report.problems.push_back({partition, std::move(problem)});
    }
    if (!outcome.summary.empty()) {
      report.partitions.push_back(partition);
      report.rows += outcome.rows;
      if (options.on_result) {
        options.on_result(partition_title(table, partition) + ": " + outcome.summary);
      }
    }
  }
  return report;
}

ingest::CatchUpReport catch_up(const io::Root& root, const schema::Table& table,
                               const Selection& selection) {
  if (table.index_of) {
    throw Error("it is made from the rows of " + table.index_of->text() +
                    " and has no history of its own",
                table.name.text());
  }
  return ingest::catch_up(root, {table.name, selection.is_one() ? selection.first : std::nullopt});
}

Outcome describe(const MergeResult& result) {
  if (!result.has_changed()) {
    return {};
  }
  std::string rows = "merged " + counted(result.new_rows, "row");
  if (result.files_removed > 0) {
    rows = fmt::format("rewrote {} of {}{}", counted(result.rewritten_rows, "row"),
                       counted(result.files_removed, "file"),
                       result.new_rows > 0 ? " and " + rows : "");
  }
  const auto bytes = static_cast<double>(result.bytes_written);
  const std::string size =
      bytes < 1e5 ? fmt::format("{:.0f} kB", bytes / 1e3) : fmt::format("{:.1f} MB", bytes / 1e6);
  return {fmt::format("{} into {} ({})", rows, counted(result.files_written, "file"), size),
          result.new_rows + result.rewritten_rows};
}

Outcome describe(PurgeResult result, const PurgeOptions& purge) {
  if (!result.problems.empty()) {
    result.problems.back() += "; the partition was not purged";
    return {.problems = std::move(result.problems)};
  }
  const std::uint64_t unmerged = purge.drops_unmerged ? result.unmerged_rows : 0;
  std::vector<std::string> parts;
  if (result.history_files > 0) {
    parts.push_back(fmt::format("{} in {} from history", counted(result.history_rows, "row"),
                                counted(result.history_files, "file")));
  }
  if (result.merged_rows > 0) {
    parts.push_back(counted(result.merged_rows, "merged row") + " from intraday");
  }
  if (unmerged > 0) {
    parts.push_back(counted(unmerged, "unmerged row"));
  }
  if (parts.empty()) {
    return {};
  }
  return {fmt::format("{} {}", purge.dry_run ? "would drop" : "dropped", fmt::join(parts, " and ")),
          result.merged_rows + unmerged};
}

Outcome verify_partition(const io::Root& root, const schema::Table& table,
                         const binlog::Partition& partition, const JobOptions& options) {
  const storage::TableSnapshot snapshot(root, table);
  const storage::PartitionSnapshot& rows = snapshot.open(partition);
  Outcome outcome{.problems = verify_intraday(snapshot, rows, options)};
  Verdict verdict;
  try {
    storage::read_settled([&] {
      return storage::read_manifest(root.fs(), storage::partition_directory(root, table, partition),
                                    storage::Scrutiny::thorough);
    });
    verdict = verify_history(snapshot, rows, options);
    for (const storage::FileSnapshot& file : rows.files) {
      index::check_index_files(root.fs(), table, file);
    }
  } catch (const Error& error) {
    options.check_stop();
    if (!std::ranges::contains(outcome.problems, error.what())) {
      outcome.problems.emplace_back(error.what());
    }
  }
  outcome.problems.append_range(verdict.problems);
  for (const storage::SourceSnapshot& source : rows.sources) {
    outcome.rows += source.intraday_rows();
  }
  if (outcome.problems.empty()) {
    outcome.summary =
        fmt::format("ok: {} in history, {} of them compared with intraday; {} not merged",
                    counted(verdict.history_rows, "row"), verdict.compared_rows, outcome.rows);
  }
  outcome.rows += verdict.history_rows;
  return outcome;
}

} // namespace

std::string counted(std::uint64_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

JobReport merge_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                      MergeMode mode, const JobOptions& options) {
  const HistoryLock lock(root, table, options.stop);
  const ingest::CatchUpReport caught_up = catch_up(root, table, selection);
  JobReport report =
      for_each_partition(root, table, selection, options, [&](const binlog::Partition& partition) {
        return describe(merge_partition(lock, partition, mode, options));
      });
  for (const ingest::Obstacle& obstacle : caught_up.obstacles) {
    const binlog::Partition& partition = obstacle.location.partition;
    if (partition.size() == table.partitioning_columns.size() &&
        selection.covers(table, partition) && obstacle.is_stuck) {
      report.problems.push_back({partition, "not all its logs were taken in: " + obstacle.text()});
    }
  }
  storage::update_locations_table(root, table);
  return report;
}

JobReport verify_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                       const JobOptions& options) {
  return for_each_partition(root, table, selection, options,
                            [&](const binlog::Partition& partition) {
                              return verify_partition(root, table, partition, options);
                            });
}

JobReport purge_table(const io::Root& root, const schema::Table& table, const Selection& selection,
                      const PurgeOptions& purge, const JobOptions& options) {
  const HistoryLock lock(root, table, options.stop);
  if (purge.drops_unmerged) {
    catch_up(root, table, selection);
  }
  JobReport report =
      for_each_partition(root, table, selection, options, [&](const binlog::Partition& partition) {
        return describe(purge_partition(lock, partition, purge, options), purge);
      });
  if (!purge.dry_run) {
    storage::update_locations_table(root, table);
  }
  return report;
}

} // namespace tailrace::merge
