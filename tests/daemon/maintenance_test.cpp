#include <catch2/catch_test_macros.hpp>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/codegen/deploy.hpp"
#include "tailrace/daemon/maintenance.hpp"
#include "tailrace/daemon/maintenance_record.hpp"
#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/storage/history/snapshot.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::daemon {
namespace {

using namespace std::chrono;

/// New York is five hours behind UTC until 8 March 2093, and four from then on.
std::int64_t utc(unsigned day_of_march, minutes time) {
  return nanoseconds((sys_days(2093y / March / day_of_march) + time).time_since_epoch()).count();
}

struct Scheduled {
  Scheduled() { restart(); }

  void restart(const TableSchedule& schedule = {}) {
    maintenance.emplace(root, MaintenanceSettings{.defaults = schedule},
                        [](ingest::Severity, const std::string&) {});
  }

  void add_row(const std::string& day) const {
    ingest::StagedImport staged(root, *table, {.may_append = true});
    binlog::ColumnBuffer ids({binlog::Scalar::int64});
    ids.push(std::int64_t{1});
    staged.encoder().add(ingest::TableRows{1, {ids.view()}}, binlog::Partition{day},
                         binlog::Transaction::more);
    staged.publish();
  }

  /// How many of the day's rows are merged and purged after the schedule has looked at this time.
  std::uint64_t purged_at(std::int64_t now_nanos, const std::string& day) {
    maintenance->run_due(now_nanos);
    return storage::TableSnapshot(root, *table).open({day}).sources.at(0).state.first_row;
  }

  testing::SimulatedDisk disk;
  testing::SimulatedProcess process{disk};
  io::Root root{process, "/data"};
  std::shared_ptr<const schema::Table> table = codegen::deploy_text(root, R"(
    <Table namespace="Test" name="Days" storageType="NestedPartitionedOnDisk" timeZone="America/New_York">
      <Column name="Date" dataType="String" columnType="Partitioning"/>
      <Column name="Id" dataType="long"/>
    </Table>)");
  std::optional<Maintenance> maintenance;
};

} // namespace

TEST_CASE_METHOD(Scheduled, "a day is merged half an hour after it ends in the table's zone") {
  maintenance->run_due(utc(6, 15h));
  add_row("2093-03-06");
  add_row("2093-03-07");
  CHECK(purged_at(utc(7, 5h + 29min), "2093-03-06") == 0);
  CHECK(purged_at(utc(7, 5h + 30min), "2093-03-06") == 1);
  CHECK(purged_at(utc(7, 23h), "2093-03-07") == 0);

  add_row("2093-03-06");
  CHECK(purged_at(utc(8, 5h + 29min), "2093-03-06") == 1);
  CHECK(purged_at(utc(8, 5h + 30min), "2093-03-06") == 2);
  add_row("2093-03-08");
  CHECK(purged_at(utc(9, 4h + 29min), "2093-03-08") == 0);
  CHECK(purged_at(utc(9, 4h + 30min), "2093-03-08") == 1);
}

TEST_CASE_METHOD(Scheduled, "a time that the clocks skip still has its run") {
  restart({.at = 2h + 30min});
  maintenance->run_due(utc(7, 15h));
  add_row("2093-03-07");
  CHECK(purged_at(utc(8, 6h + 59min), "2093-03-07") == 0);
  CHECK(purged_at(utc(8, 7h), "2093-03-07") == 1);
}

TEST_CASE_METHOD(Scheduled, "a run that was missed is made up at the start") {
  add_row("2093-03-01");
  CHECK(purged_at(utc(3, 15h), "2093-03-01") == 1);
  add_row("2093-03-01");
  restart();
  CHECK(purged_at(utc(3, 16h), "2093-03-01") == 1);
  restart();
  CHECK(purged_at(utc(5, 16h), "2093-03-01") == 2);
}

TEST_CASE_METHOD(Scheduled, "a failed run is recorded and tried again") {
  add_row("2093-03-01");
  process.inject({.kind = testing::FaultKind::no_space,
                  .lasting = true,
                  .only = [](testing::Operation, const io::Path& path) {
                    return path.extension() == ".parquet";
                  }});
  CHECK(purged_at(utc(3, 15h), "2093-03-01") == 0);
  const auto failures = [&] { return read_maintenance_record(root, table->name).value().failures; };
  REQUIRE(failures().size() == 1);
  CHECK(failures()[0].text.contains("No space"));

  process.clear_fault();
  CHECK(purged_at(utc(3, 15h + 1min), "2093-03-01") == 1);
  CHECK(failures().empty());
}

} // namespace tailrace::daemon
