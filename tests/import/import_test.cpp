#include <arrow/array/array_nested.h>
#include <arrow/c/bridge.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <set>

#include "tailrace/codegen/deploy.hpp"
#include "tailrace/ingest/files/arrow_batch.hpp"
#include "tailrace/ingest/files/log_printing.hpp"
#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::ingest {
namespace {

using binlog::Transaction;
using Catch::Matchers::ContainsSubstring;
using testing::FaultKind;
using testing::SimulatedDisk;
using testing::SimulatedProcess;

constexpr const char* schema_xml = R"(
<Table namespace="Files" name="Ticks" storageType="NestedPartitionedOnDisk" timeZone="Asia/Tokyo">
  <Column name="Date" dataType="String" columnType="Partitioning"/>
  <Column name="Timestamp" dataType="DateTime"/>
  <Column name="Sym" dataType="String"/>
  <Column name="Size" dataType="int"/>
  <Column name="Levels" dataType="long[]"/>
</Table>)";

const arrow::FieldVector tick_fields{
    arrow::field("size", arrow::int64()), arrow::field("Sym", arrow::utf8()),
    arrow::field("Timestamp", arrow::timestamp(arrow::TimeUnit::SECOND)),
    arrow::field("Levels", arrow::list(arrow::int32()))};
constexpr const char* ticks = R"([[1, "a", "2024-01-01 20:00:00", [1]],
                                  [2, null, "2024-01-02 20:00:00", null],
                                  [null, "c", "2024-01-01 21:00:00", [2, null]]])";

std::shared_ptr<arrow::Array> rows(const arrow::FieldVector& fields, const char* json) {
  return arrow::json::ArrayFromJSONString(arrow::struct_(fields), json).ValueOrDie();
}

void add(BatchEncoder& encoder, const arrow::Array& batch, Transaction transaction) {
  ExportedBatch exported;
  REQUIRE(arrow::ExportArray(batch, &exported.array, &exported.schema).ok());
  encoder.add(exported.schema, exported.array, std::nullopt, transaction);
}

struct Fixture {
  SimulatedDisk disk;
  SimulatedProcess process{disk};
  io::Root root{process, "/root"};
  schema::Table table = *codegen::deploy_text(root, schema_xml);
  BatchEncoder encoder{table, {.directory = root.logs(), .source = "s", .file_system = &process}};

  /// The committed rows of one day, as CSV without its header.
  std::string day(const std::string& date) {
    encoder.writer().close();
    std::string text;
    print_logs(process, {"/root/logs/Files.Ticks.s." + date + ".bin.000001"}, {},
               [&](std::string_view part) { text += part; });
    return text.substr(text.find('\n') + 1);
  }

  WriteReport import_ticks(io::FileSystem& fs) const {
    StagedImport staged({fs, root.path()}, table, {.may_append = true}, {{"ticks", 7}});
    add(staged.encoder(), *rows(tick_fields, ticks), Transaction::more);
    return staged.publish();
  }

  std::vector<std::uint64_t> rows_by_day(io::FileSystem& fs) const {
    const auto count = [&](const char* date) {
      return storage::read_checkpoint({fs, root.path()}, {table.name, {date}, "import"}).end_row;
    };
    return {count("2024-01-01"), count("2024-01-02")};
  }
};

TEST_CASE_METHOD(Fixture, "a batch is matched by name, converted and split by the table's days") {
  add(encoder, *rows(tick_fields, ticks), Transaction::commit);
  CHECK(day("2024-01-01") ==
        "2024-01-01T11:00:00Z,a,1,[1]\n2024-01-01T12:00:00Z,c,,\"[2,null]\"\n");
  CHECK(day("2024-01-02") == "2024-01-02T11:00:00Z,,2,\n");
}

TEST_CASE_METHOD(Fixture, "a slice of a batch gives its own rows, in the zone that was set") {
  encoder.set_time_zone("UTC");
  add(encoder, *rows(tick_fields, ticks)->Slice(1), Transaction::commit);
  CHECK(day("2024-01-02") == "2024-01-01T21:00:00Z,c,,\"[2,null]\"\n");
  CHECK(day("2024-01-03") == "2024-01-02T20:00:00Z,,2,\n");
}

TEST_CASE_METHOD(Fixture, "a stream's rows go by their partitioning column") {
  const arrow::FieldVector fields{arrow::field("Date", arrow::date32()),
                                  arrow::field("Size", arrow::int32())};
  const auto batch =
      arrow::RecordBatch::FromStructArray(rows(fields, "[[0, 1], [1, 2], [0, 3]]")).ValueOrDie();
  Owned<ArrowArrayStream> stream;
  const auto reader = arrow::RecordBatchReader::Make({batch, batch->Slice(2)}).ValueOrDie();
  REQUIRE(arrow::ExportRecordBatchReader(reader, &stream).ok());
  encoder.add(stream, std::nullopt);
  encoder.writer().commit();
  CHECK(day("1970-01-01") == ",,1,\n,,3,\n,,3,\n");
  CHECK(day("1970-01-02") == ",,2,\n");
}

TEST_CASE_METHOD(Fixture, "a refused batch leaves none of its rows") {
  const char* too_large = R"([[5, "a", "2024-01-01 10:00:00", []],
                              [3000000000, "b", "2024-01-01 10:00:00", []]])";
  CHECK_THROWS_WITH(add(encoder, *rows(tick_fields, too_large), Transaction::more),
                    ContainsSubstring("row 2: column Size: 3000000000 is out of range for int"));
  CHECK_THROWS_WITH(
      add(encoder, *rows({arrow::field("Syms", arrow::utf8())}, "[]"), Transaction::more),
      ContainsSubstring("did you mean Sym?"));
  add(encoder, *rows(tick_fields, ticks)->Slice(0, 1), Transaction::commit);
  CHECK(day("2024-01-01") == "2024-01-01T11:00:00Z,a,1,[1]\n");
}

TEST_CASE_METHOD(Fixture, "an import under way is not taken for abandoned") {
  StagedImport staged(root, table, {});
  add(staged.encoder(), *rows(tick_fields, ticks), Transaction::more);
  staged.encoder().writer().flush();
  remove_abandoned_staging(root);
  CHECK(catch_up(root, {}).rows == 0);
  CHECK(staged.publish().total_rows() == 3);
}

TEST_CASE_METHOD(Fixture,
                 "a fault at any step leaves all of an import or none, and a retry ends it") {
  const FaultKind kind = GENERATE(FaultKind::power_loss, FaultKind::kill, FaultKind::no_space);
  const std::vector<std::uint64_t> all{2, 1};
  const std::vector<std::uint64_t> none{0, 0};
  disk.sync_everything();
  std::set<bool> outcomes;
  for (std::uint64_t nth = 1, struck = 1; struck != 0; ++nth) {
    CAPTURE(kind, nth);
    SimulatedDisk copy = disk.snapshot(nth);
    bool has_returned = false;
    {
      SimulatedProcess importer(copy);
      importer.inject({.kind = kind, .nth = nth});
      try {
        has_returned = import_ticks(importer).total_rows() == 3;
      } catch (const Error&) {
        REQUIRE(importer.was_struck());
      }
      struck = importer.was_struck() ? 1 : 0;
    }
    if (has_returned) {
      copy.lose_power();
    }
    const SimulatedDisk recovered = copy.snapshot(nth);
    SimulatedProcess reader(recovered);
    catch_up({reader, root.path()}, {});
    const bool is_in = rows_by_day(reader) == all;
    REQUIRE((is_in || (!has_returned && rows_by_day(reader) == none)));
    outcomes.insert(is_in);

    SimulatedProcess again(copy);
    if (is_in) {
      CHECK_THROWS_WITH(import_ticks(again), ContainsSubstring("--again"));
    } else {
      import_ticks(again);
    }
    copy.lose_power();
    SimulatedProcess last(copy);
    catch_up({last, root.path()}, {});
    REQUIRE(rows_by_day(last) == all);
    remove_abandoned_staging({last, root.path()});
    REQUIRE(copy.files(root.logs()).size() == 2);
  }
  CHECK(outcomes.size() == 2);
}

} // namespace
} // namespace tailrace::ingest
