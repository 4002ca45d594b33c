#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tailrace/binlog/table_writer.hpp"
#include "tailrace/codegen/deploy.hpp"
#include "tailrace/codegen/deployed_listeners.hpp"
#include "tailrace/ingest/ingester.hpp"
#include "tailrace/query/analytics/cursors.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/schema/log_description.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::query {
namespace {

using testing::FaultKind;
using testing::SimulatedDisk;
using testing::SimulatedProcess;

constexpr const char* orders_xml = R"(
<Table namespace="Shop" name="Orders" storageType="NestedPartitionedOnDisk">
  <Column name="Date" dataType="String" columnType="Partitioning"/>
  <Column name="Timestamp" dataType="DateTime"/>
</Table>)";

/// Makes one more row visible, with nothing synced: a power loss can take it from log and table.
void show_unsynced_row(const io::Root& root, const schema::Table& table) {
  binlog::TableWriter writer(
      schema::table_shaped_description(table),
      {.directory = root.logs(), .source = "shop", .file_system = &root.fs()});
  binlog::ColumnBuffer times({binlog::Scalar::timestamp});
  times.push(std::int64_t{0});
  writer.add_by_day({times.view()}, 1, binlog::Transaction::commit);
  writer.flush();
  const auto listeners = codegen::deployed_listeners(root);
  ingest::Ingester ingester(root, io::Lock::take(root, ingest::ingest_lock), *listeners);
  ingest::Workspace workspace;
  ingester.find({}).at(0)->take_turn(workspace, ingest::turn_budget_bytes);
}

Pin pin_now(const io::Root& root) {
  schema::Catalog catalog(root);
  Snapshot snapshot(root, catalog);
  const auto table = snapshot.get("Shop.Orders");
  return take_pin(snapshot.open(table), "job", read_cursor(root, "job", table->name));
}

TEST_CASE("whatever strikes a commit, the cursor never counts a row that a power loss can take") {
  const FaultKind kind = GENERATE(FaultKind::power_loss, FaultKind::kill, FaultKind::io_error);
  bool was_struck = true;
  for (std::uint64_t nth = 1; was_struck; ++nth) {
    CAPTURE(kind, nth);
    SimulatedDisk disk(nth);
    SimulatedProcess job(disk);
    const io::Root root(job, "/root");
    const auto table = codegen::deploy_text(root, orders_xml);
    show_unsynced_row(root, *table);
    commit_pin(root, pin_now(root));
    show_unsynced_row(root, *table);
    const Pin pin = pin_now(root);
    REQUIRE(pin.marks.at(0).end_row == 2);

    job.inject({.kind = kind, .nth = nth});
    bool has_returned = true;
    try {
      commit_pin(root, pin);
    } catch (const Error&) {
      has_returned = false;
    }
    was_struck = job.was_struck();
    REQUIRE((was_struck || has_returned));
    disk.lose_power();

    SimulatedProcess later(disk);
    const io::Root recovered(later, "/root");
    const std::uint64_t counted =
        read_cursor(recovered, "job", table->name).value().marks.at(0).end_row;
    CHECK(counted >= (has_returned ? 2 : 1));
    CHECK(counted <= pin_now(recovered).marks.at(0).end_row);
  }
}

} // namespace
} // namespace tailrace::query
