#include "tailrace/merge/merge_partition.hpp"

#include <algorithm>
#include <mutex>

#include "tailrace/merge/data_files.hpp"

namespace tailrace::merge {
namespace {

using storage::FileKind;
using storage::HistoryFile;
using storage::PartitionSnapshot;
using storage::SourceSnapshot;

/// What a merge will read, and which files it will take away.
struct Plan {
  SortInput writable;
  FileKind kind = FileKind::merged;
  std::vector<SortInput> side_fills;
  std::vector<const SourceSnapshot*> sources;
  std::vector<std::string> removed;
};

bool needs_folding(const PartitionSnapshot& snapshot, const schema::Table& table, MergeMode mode) {
  const auto is_untidy = [&](const HistoryFile& file) {
    return mode == MergeMode::rewrite || file.kind != FileKind::merged ||
           (mode == MergeMode::refresh && file.schema_version != table.version);
  };
  return std::ranges::any_of(snapshot.manifest->files, is_untidy) ||
         std::ranges::any_of(snapshot.sources, &SourceSnapshot::intraday_rows);
}

void plan_rewrites(io::FileSystem& fs, const PartitionSnapshot& snapshot, bool is_folding,
                   Plan& plan) {
  const auto snapshot_of = [&](const HistoryFile& file) {
    const auto found = std::ranges::find(snapshot.files, &file, &storage::FileSnapshot::file);
    return found == snapshot.files.end() ? nullptr : &*found;
  };
  // Replaced rows may be in any writable partition, and then all are made anew.
  const bool is_rewriting =
      is_folding || std::ranges::any_of(snapshot.files, [](const storage::FileSnapshot& file) {
        return !file.hidden.empty();
      });
  for (const HistoryFile& file : snapshot.manifest->files) {
    const storage::FileSnapshot* kept = snapshot_of(file);
    if (kept == nullptr) {
      plan.removed.push_back(file.name);
    } else if (is_folding || !kept->hidden.empty() ||
               (is_rewriting && file.kind != FileKind::side_fill)) {
      plan.removed.push_back(file.name);
      plan.writable.stretches.append_range(file_stretches(fs, *kept));
      plan.writable.is_in_row_order = false;
    }
  }
}

Plan make_plan(const HistoryLock& lock, const PartitionSnapshot& snapshot, MergeMode mode,
               const std::optional<std::string>& only_source) {
  Plan plan;
  const bool is_folding = mode != MergeMode::add && needs_folding(snapshot, lock.table(), mode);
  // Replaced rows leave the files only in a step that also brings in all that replaced them.
  if (!only_source) {
    plan_rewrites(lock.root().fs(), snapshot, is_folding, plan);
  }
  const auto stays_writable = [&](const HistoryFile& file) {
    return file.kind != FileKind::side_fill && !std::ranges::contains(plan.removed, file.name);
  };
  plan.kind = std::ranges::any_of(snapshot.manifest->files, stays_writable) ? FileKind::late
                                                                            : FileKind::merged;
  for (const SourceSnapshot& source : snapshot.sources) {
    const std::string& name = source.location.source;
    plan.writable.sources.push_back(name);
    if (source.state.end_row == 0 || only_source.value_or(name) != name) {
      continue;
    }
    plan.sources.push_back(&source);
    std::vector<Stretch> stretches =
        intraday_stretches(lock.root(), source, source.first_row, source.end_row);
    if (is_folding || !binlog::is_side_fill(name)) {
      plan.writable.stretches.append_range(stretches);
    } else if (!stretches.empty()) {
      plan.side_fills.push_back(
          {.stretches = std::move(stretches), .sources = {name}, .is_spread = false});
    }
  }
  return plan;
}

MergeResult merge_snapshot(const HistoryLock& lock, const PartitionSnapshot& snapshot,
                           const Plan& plan, const JobOptions& options) {
  std::uint64_t total = count_rows(plan.writable.stretches);
  for (const SortInput& input : plan.side_fills) {
    total += count_rows(input.stretches);
  }
  if (total == 0 && plan.removed.empty()) {
    return {};
  }
  std::mutex mutex;
  std::uint64_t done = 0;
  const auto on_rows = [&](std::uint64_t rows) {
    const std::scoped_lock guard(mutex);
    done += rows;
    if (options.on_progress) {
      options.on_progress(snapshot.partition,
                          static_cast<double>(done) / static_cast<double>(2 * total));
    }
  };

  PartitionChange change(lock, snapshot.partition, *snapshot.manifest);
  MergeResult result{.files_removed = plan.removed.size()};
  std::uint64_t written_rows = 0;
  const auto write = [&](const SortInput& input, FileKind kind) {
    for (HistoryFile& file : write_data_files(change, input, kind, options, on_rows)) {
      ++result.files_written;
      result.bytes_written += file.size_bytes;
      written_rows += file.rows();
      change.add_file(std::move(file));
    }
  };
  write(plan.writable, plan.kind);
  for (const SortInput& input : plan.side_fills) {
    write(input, FileKind::side_fill);
  }
  for (const std::string& name : plan.removed) {
    change.remove_file(name);
  }
  for (const SourceSnapshot* source : plan.sources) {
    change.source(source->location.source, source->state).end_row = source->end_row;
    result.new_rows += source->intraday_rows();
  }
  TAILRACE_ASSERT(written_rows >= result.new_rows && written_rows <= total);
  result.rewritten_rows = written_rows - result.new_rows;
  change.publish();
  return result;
}

} // namespace

MergeResult merge_partition(const HistoryLock& lock, const binlog::Partition& partition,
                            MergeMode mode, const JobOptions& options,
                            const std::optional<std::string>& only_source) {
  MergeResult result;
  {
    const storage::TableSnapshot table(lock.root(), lock.table(), storage::Rows::durable);
    const PartitionSnapshot& snapshot = table.open(partition);
    result = merge_snapshot(lock, snapshot, make_plan(lock, snapshot, mode, only_source), options);
  }
  if (result.files_removed > 0) {
    lock.remove_retired_files();
  }
  return result;
}

} // namespace tailrace::merge
