#include "tailrace/tests/merge/simulated_history.hpp"

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/codegen/deploy.hpp"
#include "tailrace/merge/log_upkeep.hpp"
#include "tailrace/merge/stretches.hpp"

namespace tailrace::testing {
namespace {

constexpr const char* events_xml = R"(
<Table namespace="Test" name="Events" storageType="NestedPartitionedOnDisk">
  <MergeAttributes writablePartitions="2"/>
  <Column name="Date" dataType="String" columnType="Partitioning"/>
  <Column name="Key" dataType="String" columnType="Grouping"/>
  <Column name="Id" dataType="long"/>
</Table>)";

const merge::JobOptions one_thread{.threads = 1};

void require_success(const merge::JobReport& report) {
  if (!report.problems.empty()) {
    throw Error(report.problems.front().text);
  }
}

} // namespace

void HistoryProcess::deploy(SimulatedDisk& disk) {
  codegen::deploy_text(HistoryProcess(disk).root, events_xml);
  disk.sync_everything();
}

const schema::Table& HistoryProcess::table() {
  static const auto table = codegen::deploy_text(HistoryProcess(SimulatedDisk()).root, events_xml);
  return *table;
}

merge::Import HistoryProcess::import(std::int64_t first_id,
                                     const std::vector<std::string>& days) const {
  return [this, first_id, days](const ingest::ImportOptions& options) {
    ingest::StagedImport staged(root, table(), options,
                                {{"rows", static_cast<std::uint64_t>(first_id)}});
    for (std::int64_t id = first_id; const std::string& day : days) {
      binlog::ColumnBuffer keys({binlog::Scalar::string});
      binlog::ColumnBuffer ids({binlog::Scalar::int64});
      for (; ids.rows() < 10; ++id) {
        keys.push<std::string_view>(std::to_string(id % 5));
        ids.push(id);
      }
      staged.encoder().add(ingest::TableRows{ids.rows(), {keys.view(), ids.view()}},
                           binlog::Partition{day}, binlog::Transaction::more);
    }
    return staged.publish();
  };
}

void HistoryProcess::append(const std::string& source, std::int64_t first_id,
                            const std::vector<std::string>& days) const {
  import(first_id, days)({.source = source, .may_append = true});
}

void HistoryProcess::merge(merge::MergeMode mode) const {
  require_success(merge::merge_table(root, table(), {}, mode, one_thread));
}

void HistoryProcess::purge(const merge::PurgeOptions& options) const {
  require_success(merge::purge_table(root, table(), {}, options, one_thread));
}

void HistoryProcess::verify() const {
  require_success(merge::verify_table(root, table(), {}, one_thread));
}

void HistoryProcess::keep_logs(bool deletes) const {
  const auto retention = deletes ? std::optional(std::chrono::seconds(0)) : std::nullopt;
  for (const std::string& problem :
       merge::keep_logs(root, table(), {}, {.retention = retention}, one_thread).problems) {
    throw Error(problem);
  }
}

void HistoryProcess::side_fill(std::int64_t first_id, const std::vector<std::string>& days) const {
  try {
    merge::side_fill(root, table(), import(first_id, days), false, one_thread);
  } catch (const Error& error) {
    if (!error.cause().contains("side-filled into")) {
      throw;
    }
  }
}

void HistoryProcess::replace(const merge::Replace& replace, std::int64_t first_id) const {
  merge::replace_rows(root, table(), import(first_id, {first_day}), replace, one_thread);
}

Ids HistoryProcess::read() const {
  const storage::TableSnapshot snapshot(root, table());
  const std::vector<schema::Column> columns{table().columns[1], storage::source_column(),
                                            storage::seq_column()};
  Ids ids;
  for (const binlog::Partition& partition : snapshot.partitions()) {
    std::vector<merge::Stretch> stretches;
    for (const storage::FileSnapshot& file : snapshot.open(partition).files) {
      stretches.append_range(merge::file_stretches(root.fs(), file));
    }
    for (const storage::SourceSnapshot& source : snapshot.open(partition).sources) {
      stretches.append_range(
          merge::intraday_stretches(root, source, source.first_row, source.end_row));
    }
    std::multimap<std::pair<std::string, std::int64_t>, std::int64_t> ordered;
    for (const merge::Stretch& stretch : stretches) {
      const storage::HistoryRows rows = stretch.read(columns);
      for (std::size_t row = 0; row < rows.rows; ++row) {
        ordered.emplace(std::pair(rows.columns[1].view.at<std::string_view>(row),
                                  rows.columns[2].view.at<std::int64_t>(row)),
                        rows.columns[0].view.at<std::int64_t>(row));
      }
    }
    for (const auto& entry : ordered) {
      ids[partition[0]].push_back(entry.second);
    }
  }
  return ids;
}

} // namespace tailrace::testing
