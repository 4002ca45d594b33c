#include "tailrace/daemon/maintenance_record.hpp"

#include <fmt/format.h>

#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/history/layout.hpp"

namespace tailrace::daemon {
namespace {

constexpr io::RecordKind record_kind{"TRMAINT\n", 1};
constexpr std::uint64_t max_record_bytes = 256 << 20;

io::Path record_path(const io::Root& root, const binlog::TableName& table) {
  return storage::work_directory(root, table) / "schedule";
}

} // namespace

static auto fields_of(Failure& it) { return std::tie(it.job, it.partition, it.text); }
static auto fields_of(MaintenanceRecord& it) {
  return std::tie(it.last_run_nanos, it.failed_runs, it.summary, it.failures);
}

std::optional<MaintenanceRecord> read_maintenance_record(const io::Root& root,
                                                         const binlog::TableName& table) {
  const io::Path path = record_path(root, table);
  const auto bytes = io::read_file(root.fs(), path, max_record_bytes);
  try {
    return bytes.transform([&](const std::string& text) {
      return io::decode_record<MaintenanceRecord>(record_kind, text, path);
    });
  } catch (const Error&) {
    return std::nullopt;
  }
}

void update_maintenance_record(const io::Root& root, const binlog::TableName& table,
                               const std::function<void(MaintenanceRecord&)>& change) {
  const io::Lock lock = io::Lock::take(root, "schedule-" + table.text());
  MaintenanceRecord record = read_maintenance_record(root, table).value_or(MaintenanceRecord{});
  change(record);
  const io::Path path = record_path(root, table);
  io::make_directories(root.fs(), path.parent_path());
  io::replace_file(root.fs(), path, io::encode_record(record_kind, record));
}

void forget_mended_failures(const io::Root& root, const schema::Table& table, Job job,
                            const merge::Selection& selection, const merge::JobReport& report) {
  const auto is_mended = [&](const Failure& failure) {
    if (failure.job != job || !failure.partition) {
      return failure.job == job && report.problems.empty();
    }
    return selection.covers(table, *failure.partition) &&
           !std::ranges::contains(report.problems, *failure.partition, &merge::Problem::partition);
  };
  if (const auto record = read_maintenance_record(root, table.name);
      record && std::ranges::any_of(record->failures, is_mended)) {
    update_maintenance_record(root, table.name, [&](MaintenanceRecord& latest) {
      std::erase_if(latest.failures, is_mended);
    });
  }
}

std::vector<std::string> maintenance_problems(const binlog::TableName& table,
                                              const MaintenanceRecord& record) {
  constexpr std::array jobs{"merge", "verification or purge", "upkeep of logs"};
  std::vector<std::string> problems;
  for (const Failure& failure : record.failures) {
    problems.push_back(fmt::format("the scheduled {} of {} failed: {}",
                                   jobs.at(static_cast<std::size_t>(failure.job)), table.text(),
                                   failure.text));
  }
  return problems;
}

} // namespace tailrace::daemon
