#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>
#include <set>

#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/parse.hpp"
#include "tailrace/schema/partition.hpp"
#include "tailrace/schema/validation.hpp"

namespace tailrace::schema {
namespace {

using binlog::ColumnBuffer;
using binlog::Partition;
using binlog::Scalar;
using Catch::Matchers::ContainsSubstring;
using Numbers = std::vector<std::uint32_t>;

std::string quotes_xml(const std::string& body, const std::string& attributes = "") {
  return R"(<Table namespace="Ise" name="Quotes" )" + attributes + R"(>
    <Column name="Date" dataType="String" columnType="Partitioning"/>
    <Column name="Ticker" dataType="String" columnType="Grouping"/>
    <Column name="Size" dataType="int"/>)" +
         body + "</Table>";
}

Table quotes(const std::string& body, const std::string& attributes = "") {
  Problems problems;
  auto table = parse_schema({"quotes.schema", quotes_xml(body, attributes)}, problems);
  problems.throw_errors();
  return std::move(*table);
}

template <class T>
ColumnBuffer column_of(Scalar scalar, const std::vector<std::optional<T>>& values) {
  ColumnBuffer column({scalar});
  for (const auto& value : values) {
    value ? column.push(*value) : column.push_null();
  }
  return column;
}

ColumnBuffer strings(const std::vector<std::optional<std::string_view>>& values) {
  return column_of(Scalar::string, values);
}

Table spread_by(const std::string& formula) {
  return quotes(R"(<MergeAttributes writablePartitions="5"/><Partitions keyFormula=")" + formula +
                "\"/>");
}

TEST_CASE("an explicit key formula places rows as Java would") {
  const Table table = spread_by("__WRITABLE_PARTITIONS__[abs((__NS_TN__ + Ticker)\n.hashCode() + "
                                "__DAY_OF_YEAR__) % __NUM_WRITABLE_PARTITIONS__]");
  CHECK(key_formula_columns(table) == std::vector<std::size_t>{0});
  auto tickers = strings({"AIG", "BAC", std::nullopt, "IBM"});
  auto view = tickers.view();
  const Numbers expected = {4, 3, 0, 1};
  CHECK(evaluate_key_formula(table, {"2013-10-08"}, {&view, 1}, 4) == expected);

  const std::string codes = {3, 0, 0, 1, 3, 3};
  view.validity = nullptr;
  view.codes = codes.data();
  view.code_bytes = 1;
  view.dictionary_size = 4;
  view.rows = codes.size();
  CHECK(evaluate_key_formula(table, {"2013-10-08"}, {&view, 1}, view.rows) ==
        Numbers{expected[3], expected[0], expected[0], expected[1], expected[3], expected[3]});
}

TEST_CASE("a negative key still names a writable partition") {
  auto sizes = column_of<std::int32_t>(Scalar::int32, {-1, INT32_MIN, 7});
  const auto view = sizes.view();
  CHECK(evaluate_key_formula(spread_by("Size + Date.length() - 10"), {"2013-10-08"}, {&view, 1},
                             3) == Numbers{4, 2, 2});
}

TEST_CASE("the built-in formulas use every writable partition") {
  std::set<std::uint32_t> by_day;
  for (char day = '1'; day <= '5'; ++day) {
    const auto numbers = evaluate_key_formula(spread_by("${autobalance_single}"),
                                              {std::string("2013-10-0") + day}, {}, 2);
    CHECK(numbers[0] == numbers[1]);
    by_day.insert(numbers[0]);
  }
  CHECK(by_day.size() == 5);

  ColumnBuffer tickers({Scalar::string});
  for (int i = 0; i < 200; ++i) {
    tickers.push<std::string_view>(std::to_string(i % 100));
  }
  const auto view = tickers.view();
  const auto numbers = evaluate_key_formula(spread_by("${autobalance_by_first_grouping_column}"),
                                            {"2013-10-08"}, {&view, 1}, 200);
  CHECK(std::set(numbers.begin(), numbers.end()).size() == 5);
  CHECK(std::equal(numbers.begin(), numbers.begin() + 100, numbers.begin() + 100));
}

TEST_CASE("validator rules count the rows that break them") {
  const Table table = quotes(R"(<Validator><assertNotNull column="Size"/><assertSize max="5"/>
    <assertAllValuesBetween column="Size" min="1" max="8"/><assertAscending column="Size"/>
    <assertStrictlyAscending column="Size"/></Validator>)");
  Validation validation(table);
  REQUIRE(validation.columns() == std::vector<std::size_t>{0, 1});
  const auto add = [&](ColumnBuffer sources, ColumnBuffer tickers, ColumnBuffer sizes) {
    validation.add(sources.view(), std::vector{tickers.view(), sizes.view()});
  };
  add(strings({"a", "a", "b"}), strings({"X", "Y", "X"}), column_of<int>(Scalar::int32, {8, 2, 1}));
  CHECK(validation.failures().empty());
  add(strings({"b", "a", "a", "b"}), strings({"X", "X", "Y", "X"}),
      column_of<int>(Scalar::int32, {1, 7, 9, std::nullopt}));
  CHECK(validation.failures() ==
        std::vector<std::string>{
            "assertNotNull: Size is null in 1 of 7 rows, first in source b",
            "assertSize: the row count 7 is outside -inf to 5",
            "assertAllValuesBetween: Size is outside 1 to 8 in 1 of 7 rows, first in source a",
            "assertAscending: Size is out of order in 1 of 7 rows, first in source a",
            "assertStrictlyAscending: Size is out of order in 2 of 7 rows, first in source b"});
}

TEST_CASE("an import formula converts the cells") {
  const Table table = quotes(R"x(<ImportSource type="CSV">
    <ImportColumn name="size" sourceName="lots" sourceType="double" formula="(int) (lots * 100)"/>
    </ImportSource>)x");
  const ImportColumn& column = import_sources(table).at(0).columns.at(0);
  CHECK(column.name == "Size");
  auto cells = column_of<double>(Scalar::float64, {1.5, std::nullopt});
  auto sizes = apply_formula(column, cells.view());
  CHECK(sizes.view().at<std::int32_t>(0) == 150);
  CHECK(sizes.view().is_null(1));
}

TEST_CASE("typed partitions have one text, and sort by value") {
  const Table table = quotes(R"(<Column name="Day" dataType="LocalDate" columnType="Partitioning"/>
    <Column name="Shard" dataType="byte" columnType="Partitioning"/>)");
  CHECK(parse_partition(table, "007,2024-02-29,007") == Partition{"007", "2024-02-29", "7"});
  CHECK(parse_partition(table, "shard=-128,Date=a=b,Day=2024-02-29") ==
        Partition{"a=b", "2024-02-29", "-128"});
  CHECK(parse_partition(quotes(""), "a,b") == Partition{"a,b"});
  CHECK_THROWS_WITH(parse_partition(table, "x,2023-02-29,1"), ContainsSubstring("YYYY-MM-DD"));
  CHECK_THROWS_WITH(parse_partition(table, "x,2024-02-29,128"), ContainsSubstring("'128' is not"));
  CHECK_THROWS_WITH(parse_partition(table, "x"),
                    ContainsSubstring("Date=VALUE,Day=VALUE,Shard=VALUE"));
  CHECK(partition_precedes(table, {"x", "2024-01-01", "9"}, {"x", "2024-01-01", "10"}));
}

TEST_CASE("days follow the zone's clock changes, far into the future") {
  const auto calendar = day_calendar(quotes("", R"(timeZone="America/New_York" dayStart="17:00")"));
  const auto day_at = [&](std::string_view day, std::int64_t utc_hour) {
    return calendar.day_of(((*parse_day(day) * 24) + utc_hour) * 3'600'000'000'000);
  };
  CHECK(day_at("2013-10-08", 20) == "2013-10-07");
  CHECK(day_at("2013-10-08", 21) == "2013-10-08");
  CHECK(day_at("2013-12-08", 21) == "2013-12-07");
  CHECK(day_at("2200-07-08", 21) == "2200-07-08");
  CHECK(day_at("2200-12-08", 21) == "2200-12-07");
}

TEST_CASE("a mangled schema gives a table or problems, never a crash") {
  const std::string xml = quotes_xml(R"x(<Column name="At" dataType="DateTime"/>
    <Column name="Bids" dataType="BigDecimal[]" precision="9" scale="2"/>
    <Partitions keyFormula="__WRITABLE_PARTITIONS__[abs(Ticker.hashCode()) % 2]"/>
    <LoggerListener logFormat="1"><SystemInput name="q" type="Quote"/>
      <ImportState importStateType="ImportStatePartitionIndex" stateUpdateCall="newRow(Ticker)"/>
      <Column name="At" intradayType="Long" timePrecision="Millis" intradaySetter="q.at()"/>
      <Column name="Size" intradaySetter="q.ok ? (int) q.size[0] : 1" dbSetter="Size * 2"/>
    </LoggerListener><LogFormat version="2" timePartitionColumn="At">
      <Encoding columnName="Old" type="deleted" dataType="int"/>
      <Logger class="a.B"><Param columnName="Ticker" constant="true"/></Logger></LogFormat>
    <DataIndexes><DataIndex columns="Size,Ticker"/></DataIndexes><MergeAttributes sort="At desc"/>
    <Validator><assertAllValuesBetween column="Size" min="1"/></Validator>
    <ImportSource type="CSV"><ImportColumn name="Size" formula="Size + 1"/></ImportSource>)x");
  std::vector<std::pair<std::size_t, std::size_t>> words;
  for (std::size_t open = xml.find('"'); open != std::string::npos;) {
    const std::size_t close = xml.find('"', open + 1);
    const std::size_t name = xml.rfind(' ', open) + 1;
    words.insert(words.end(), {{open + 1, close - open - 1}, {name, open - 1 - name}});
    open = xml.find('"', close + 1);
  }
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string mangled = xml;
    for (auto edits = 1 + (random() % 2); edits > 0; --edits) {
      const auto [start, size] = words[random() % words.size()];
      const auto [from, count] = words[random() % words.size()];
      mangled.replace(std::min(start, mangled.size()), size,
                      xml.substr(from, round % 3 == 0 ? random() % count : count));
    }
    Problems problems;
    const bool is_accepted = parse_schema({"x", mangled}, problems).has_value();
    REQUIRE(is_accepted == (problems.error_count() == 0));
    accepted += is_accepted ? 1 : 0;
  }
  CHECK(accepted > 100);
  CHECK(accepted < 3900);
}

} // namespace
} // namespace tailrace::schema
