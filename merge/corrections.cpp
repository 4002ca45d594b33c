#include "tailrace/merge/corrections.hpp"

#include <fmt/format.h>

#include <charconv>

#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/merge/merge_partition.hpp"
#include "tailrace/merge/selection.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"
#include "tailrace/storage/history/snapshot.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::merge {
namespace {

constexpr io::RecordKind counter_kind{"TRSIDEF\n", 1};

std::uint64_t side_fill_number(std::string_view source) {
  std::uint64_t number = 0;
  if (binlog::is_side_fill(source)) {
    std::from_chars(source.data() + 1, source.data() + source.size(), number);
  }
  return number;
}

/// The table's latest side-fill. The stored number only spares a look at every partition.
std::uint64_t last_side_fill(const HistoryLock& lock, const io::Path& counter) {
  const io::Root& root = lock.root();
  try {
    return io::decode_record<std::uint64_t>(
        counter_kind, io::read_file(root.fs(), counter, 4096).value_or(""), counter);
  } catch (const Error& error) {
    if (error.code()) {
      throw;
    }
  }
  ingest::catch_up(root, {lock.table().name});
  std::uint64_t last = 0;
  for (const binlog::Partition& partition : select_partitions(root, lock.table(), {})) {
    for (const binlog::Location& location :
         storage::list_intraday_locations(root, lock.table().name, partition)) {
      last = std::max(last, side_fill_number(location.source));
    }
  }
  for (const storage::ListedPartition& listed :
       storage::update_locations_table(root, lock.table())) {
    for (const storage::ListedFile& file : listed.files) {
      last = std::max(last, side_fill_number(file.internal_partition));
    }
  }
  return last;
}

std::string side_fill_source(std::uint64_t number) {
  return fmt::format("{}{:06}", binlog::side_fill_mark, number);
}

/// A side-fill that died is finished by the next, which is often the same command run again.
void finish_side_fill(const HistoryLock& lock, const std::string& source,
                      const JobOptions& options) {
  const io::Root& root = lock.root();
  ingest::catch_up(root, {lock.table().name, std::nullopt, source});
  bool has_changed = false;
  for (const binlog::Partition& partition :
       storage::list_intraday_partitions(root, lock.table().name)) {
    try {
      if (root.fs().stat(
              storage::location_directory(root, {lock.table().name, partition, source}))) {
        has_changed =
            merge_partition(lock, partition, MergeMode::add, options, source).has_changed() ||
            has_changed;
      }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): `merge` reports that partition
    }
  }
  if (has_changed) {
    storage::update_locations_table(root, lock.table());
  }
}

std::string take_side_fill_source(const HistoryLock& lock, const JobOptions& options) {
  const io::Path counter =
      storage::work_directory(lock.root(), lock.table().name) / "last-side-fill";
  const std::uint64_t last = last_side_fill(lock, counter);
  if (last > 0) {
    finish_side_fill(lock, side_fill_source(last), options);
  }
  io::make_directories(lock.root().fs(), counter.parent_path());
  io::replace_file(lock.root().fs(), counter, io::encode_record(counter_kind, last + 1));
  return side_fill_source(last + 1);
}

/// Moves imported rows into history. They are in the table whether or not this succeeds.
void settle(const HistoryLock& lock, const ingest::WriteReport& imported,
            const std::function<void(const binlog::Partition&)>& merge) {
  try {
    for (const auto& entry : imported.rows) {
      merge(entry.first);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the new rows are in the table, but not in its Parquet files yet: {}",
                            error.what()),
                lock.table().name.text(), "then run `tailrace merge`, and do not import them again",
                error.code());
  }
  storage::update_locations_table(lock.root(), lock.table());
}

std::vector<binlog::Replacement> rows_to_replace(const HistoryLock& lock,
                                                 const binlog::Partition& partition,
                                                 const Replace& replace) {
  const auto is_replaced = [&](const std::string& source) {
    return replace.all_sources || source == replace.source;
  };
  // Whatever the logs hold now must be among the replaced rows, or it would turn up afterwards.
  for (const ingest::Obstacle& obstacle :
       ingest::catch_up(lock.root(), {lock.table().name, partition}).obstacles) {
    if (is_replaced(obstacle.location.source)) {
      throw Error("nothing was replaced, as not all its logs can be read: " + obstacle.cause,
                  obstacle.location.text(), obstacle.remedy);
    }
  }
  const storage::TableSnapshot table(lock.root(), lock.table(), storage::Rows::durable);
  std::vector<binlog::Replacement> replacements;
  for (const storage::SourceSnapshot& source : table.open(partition).sources) {
    if (source.location.source == replace.source && !source.is_covered_by_state()) {
      throw Error("its history came from another root, so new rows cannot follow it",
                  source.location.text(), "pass --all-sources and a new --source");
    }
    if (is_replaced(source.location.source) && source.end_row > source.replaced_below) {
      replacements.push_back({source.location.source, source.end_row});
    }
  }
  return replacements;
}

} // namespace

ingest::WriteReport side_fill(const io::Root& root, const schema::Table& table,
                              const Import& import, bool may_repeat, const JobOptions& options) {
  const HistoryLock lock(root, table, options.stop);
  const std::string source = take_side_fill_source(lock, options);
  ingest::WriteReport imported = import({.source = source, .may_repeat = may_repeat});
  settle(lock, imported, [&](const binlog::Partition& partition) {
    merge_partition(lock, partition, MergeMode::add, options, source);
  });
  return imported;
}

ingest::WriteReport replace_rows(const io::Root& root, const schema::Table& table,
                                 const Import& import, const Replace& replace,
                                 const JobOptions& options) {
  const HistoryLock lock(root, table, options.stop);
  ingest::WriteReport imported =
      import({.source = replace.source, .replacements = [&](const binlog::Partition& partition) {
                return rows_to_replace(lock, partition, replace);
              }});
  settle(lock, imported, [&](const binlog::Partition& partition) {
    if (root.fs().stat(storage::partition_directory(root, table, partition))) {
      merge_partition(lock, partition, MergeMode::add, options);
    }
  });
  return imported;
}

} // namespace tailrace::merge
