#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <map>
#include <random>

#include "tailrace/codegen/deploy.hpp"
#include "tailrace/codegen/deployed_listeners.hpp"
#include "tailrace/schema/expression/evaluator.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace tailrace::codegen {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;
using binlog::Scalar;
using Catch::Matchers::ContainsSubstring;

struct KeepingSink final : listeners::ColumnSink {
  std::map<std::size_t, ColumnBuffer> columns;

  void append(std::size_t column, const ColumnView& values) override {
    columns.emplace(column, values.type).first->second.append(values);
  }
};

KeepingSink listen(const io::Root& root, const schema::Table& table, std::size_t format,
                   const std::vector<ColumnView>& columns) {
  const binlog::LogHeader header{.location = {table.name},
                                 .layout = log_formats(table)[format].layout};
  KeepingSink sink;
  std::get<listeners::Listener>(deployed_listeners(root)->find(header, std::nullopt))
      .on_frame(columns.data(), columns[0].rows, sink);
  return sink;
}

/// Seeded expressions over the log columns I (int), L (long), D (double) and S (String).
class RandomExpressions {
public:
  std::string integer(int depth) {
    if (depth == 0) {
      return pick({"I", "L", "0", "-1", "33", "Long.MIN_VALUE", "S.length()"});
    }
    --depth;
    switch (random_() % 6) {
    case 0:
      return "(" + condition(depth) + " ? " + integer(depth) + " : " + integer(depth) + ")";
    case 1:
      return pick({"(byte) ", "(int) ", "(long) ", "abs"}) + "(" + integer(depth) + ")";
    case 2:
      return pick({"(short) ", "(int) ", "(long) "}) + "(D * " + integer(depth) + ")";
    case 3:
      return "(S + " + pick({"D", "(float) D", integer(depth)}) + ").hashCode()";
    default:
      return "(" + integer(depth) +
             pick({" + ", " - ", " * ", " / ", " % ", " ^ ", " >> ", " >>> "}) + integer(depth) +
             ")";
    }
  }

private:
  std::string condition(int depth) {
    return integer(depth) + pick({" > ", " == ", " != "}) + pick({"D", integer(depth)}) +
           pick({"", " || I == null", " &amp;&amp; L >= 0"});
  }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::mt19937 random_{7};
};

/// Each row of the grid of the values and null, where this column changes every `stride` rows.
template <class T>
ColumnBuffer grid_column(Scalar scalar, std::array<T, 4> values, std::size_t stride) {
  ColumnBuffer column({scalar});
  for (std::size_t row = 0; row < 625; ++row) {
    const std::size_t choice = row / stride % 5;
    choice == 4 ? column.push_null() : column.push(values[choice]);
  }
  return column;
}

TEST_CASE("generated setters agree with the evaluator on special values") {
  std::string columns = R"(<Column name="I" dataType="int"/><Column name="L" dataType="long"/>
    <Column name="D" dataType="double"/><Column name="S" dataType="String"/>)";
  std::string setters = columns;
  RandomExpressions expressions;
  for (int i = 0; i < 25; ++i) {
    const std::string start = "<Column name=\"C" + std::to_string(i) + "\" ";
    columns += start + "dataType=\"long\"/>";
    setters += start + "intradayType=\"none\" dbSetter=\"" + expressions.integer(3) + "\"/>";
  }
  const testing::TemporaryRoot root;
  const auto table = deploy_text(root, R"(<Table namespace="A" name="B">)" + columns +
                                           "<Listener>" + setters + "</Listener></Table>");
  std::array log = {grid_column<std::int32_t>(Scalar::int32, {0, -1, INT32_MIN, 77}, 1),
                    grid_column<std::int64_t>(Scalar::int64, {0, -1, INT64_MIN, INT64_MAX}, 5),
                    grid_column<double>(Scalar::float64, {-0.0, 1e300, std::nan(""), -2.5}, 25),
                    grid_column<std::string_view>(Scalar::string, {"", "a", "é😀", "\xFF"}, 125)};
  const std::vector views = {log[0].view(), log[1].view(), log[2].view(), log[3].view()};

  KeepingSink sink = listen(root, *table, 1, views);
  std::size_t values = 0;
  for (std::size_t i = 4; i < table->columns.size(); ++i) {
    ColumnBuffer evaluated = evaluate(log_formats(*table)[1].setters[i], views, 625);
    const ColumnView expected = evaluated.view();
    const ColumnView generated = sink.columns.at(i).view();
    for (std::size_t row = 0; row < expected.rows; ++row) {
      REQUIRE(generated.is_null(row) == expected.is_null(row));
      REQUIRE(generated.at<std::int64_t>(row) == expected.at<std::int64_t>(row));
      values += expected.is_null(row) ? 0 : 1;
    }
  }
  CHECK(values > 5000);
}

TEST_CASE("a listener refuses values that their type cannot hold") {
  const testing::TemporaryRoot root;
  const auto table = deploy_text(root, R"x(<Table namespace="A" name="B">
    <Column name="Price" dataType="BigDecimal(3,1)"/><Column name="Open" dataType="LocalTime"/></Table>)x");
  const auto take = [&](binlog::Int128 price, std::int64_t open) {
    ColumnBuffer prices(table->columns[0].type);
    ColumnBuffer opens(table->columns[1].type);
    prices.push(price);
    opens.push(open);
    return listen(root, *table, 0, {prices.view(), opens.view()}).columns.size();
  };
  CHECK(take(-999, 86'399'999'999'999) == 2);
  CHECK_THROWS_WITH(take(-1000, 0), ContainsSubstring("Price is out of range"));
  CHECK_THROWS_WITH(take(0, 86'400'000'000'000), ContainsSubstring("Open is out of range"));
}

TEST_CASE("created and dropped data indexes hold through later deploys") {
  const testing::TemporaryRoot root;
  const auto deploy_with = [&](const std::string& first, const std::string& declared) {
    return deploy_text(root, R"(<Table namespace="A" name="B">)" + first +
                                 R"(<Column name="Y" dataType="int"/><DataIndexes>)" + declared +
                                 "</DataIndexes></Table>")
        ->data_indexes;
  };
  using Indexes = std::vector<std::vector<std::size_t>>;
  const std::string x = R"(<Column name="X" dataType="int"/>)";
  const std::string on_y = R"(<DataIndex columns="Y"/>)";
  CHECK(deploy_with(x, on_y) == Indexes{{1}});
  CHECK(create_data_index(root, {"A", "B"}, {"y", "X"})->data_indexes == Indexes{{1}, {1, 0}});
  CHECK(drop_data_index(root, {"A", "B"}, {"Y"})->version == 3);
  CHECK_THROWS_WITH(drop_data_index(root, {"A", "B"}, {"Y"}),
                    ContainsSubstring("no data index on Y"));
  CHECK(deploy_with(x, on_y) == Indexes{{1, 0}});
  CHECK(deploy_with(R"(<Column name="Z" dataType="int" renamedFrom="X"/>)", on_y) ==
        Indexes{{1, 0}});
  CHECK(deploy_with(R"(<Column name="Z" dataType="int"/>)", "") == Indexes{{1, 0}});
  CHECK(deploy_with("", on_y) == Indexes{{0}});
}

} // namespace
} // namespace tailrace::codegen
