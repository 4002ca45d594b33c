#include "tailrace/daemon/survey.hpp"

#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"

namespace tailrace::daemon {
namespace {

std::vector<MergedPartition> read_history(const io::Root& root, const binlog::TableName& table) {
  std::vector<MergedPartition> partitions;
  for (const storage::ListedPartition& listed :
       storage::update_locations_table(root, *schema::Catalog(root).get(table.text()))) {
    MergedPartition merged{.partition = listed.partition, .files = listed.files.size()};
    for (const storage::ListedFile& file : listed.files) {
      merged.rows += file.rows();
      merged.size_bytes += file.size_bytes;
      merged.merged_nanos = std::max(merged.merged_nanos, file.modified_nanos);
    }
    if (merged.files > 0) {
      partitions.push_back(std::move(merged));
    }
  }
  return partitions;
}

std::vector<Disk> read_disks(const io::Root& root) {
  std::vector<Disk> disks;
  for (const io::Path& folder : {root.logs(), root.intraday(), root.historical()}) {
    std::error_code failure;
    const auto space = std::filesystem::space(
        std::filesystem::exists(folder, failure) ? folder : root.path(), failure);
    if (!failure) {
      disks.push_back({folder.filename(), space.capacity, space.available});
    }
  }
  return disks;
}

} // namespace

void Totals::add(const ingest::LocationStatus& location, double unsynced_for_seconds) {
  ++locations.at(static_cast<std::size_t>(location.health));
  rows += location.rows;
  durable_rows += location.durable_rows;
  purged_rows += location.purged_rows;
  bytes_behind += location.bytes_behind;
  seconds_behind = std::max(seconds_behind, location.seconds_behind);
  unsynced_seconds = std::max(unsynced_seconds, unsynced_for_seconds);
  if (location.updated_nanos >= updated_nanos) {
    updated_nanos = location.updated_nanos;
    partition = location.location.partition;
  }
}

ingest::Health Totals::worst() const {
  std::size_t health = locations.size() - 1;
  while (health > 0 && locations.at(health) == 0) {
    --health;
  }
  return static_cast<ingest::Health>(health);
}

void Surveyor::add_locations(Survey& survey) {
  const std::int64_t now_nanos = survey.status.read_nanos;
  std::map<binlog::Location, Unsynced> still_unsynced;
  for (const ingest::LocationStatus& each : survey.status.locations) {
    Unsynced unsynced{each.durable_rows, now_nanos};
    if (each.durable_rows < each.rows) {
      const auto known = unsynced_.find(each.location);
      if (known != unsynced_.end() && known->second.durable_rows == each.durable_rows) {
        unsynced = known->second;
      }
      still_unsynced.emplace(each.location, unsynced);
    }
    const double waited =
        std::max(0.0, static_cast<double>(now_nanos - unsynced.since_nanos) / 1e9);
    TableSurvey& table = survey.tables[each.location.table];
    table.totals.add(each, waited);
    table.sources[each.location.source].add(each, waited);
  }
  unsynced_ = std::move(still_unsynced);
}

void Surveyor::add_history(const binlog::TableName& table, TableSurvey& survey) {
  const io::Path directory = storage::history_directory(root_, table);
  if (!root_.fs().stat(directory)) {
    return;
  }
  const std::int64_t changed_nanos = root_.fs()
                                         .stat(directory / storage::locations_table_name)
                                         .value_or(io::FileInfo{})
                                         .changed_nanos;
  KnownHistory& known = histories_[table];
  if (!known.partitions || known.changed_nanos != changed_nanos) {
    known = {changed_nanos,
             std::make_shared<std::vector<MergedPartition>>(read_history(root_, table))};
  }
  survey.history = known.partitions;
}

Survey Surveyor::survey(const Config& config) {
  Survey survey{.status = status_.read(config), .disks = read_disks(root_)};
  add_locations(survey);
  for (const Feed& feed : survey.status.feeds) {
    if (!feed.source.empty()) {
      survey.tables[feed.table].sources.try_emplace(feed.source);
    }
  }
  for (const binlog::TableName& table : survey.status.tables) {
    try {
      add_history(table, survey.tables[table]);
    } catch (const Error& error) {
      survey.status.warnings.emplace_back(error.what());
    }
  }
  return survey;
}

} // namespace tailrace::daemon
