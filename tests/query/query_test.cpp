#include <catch2/catch_test_macros.hpp>

#include <random>
#include <thread>

#include "tailrace/codegen/deploy.hpp"
#include "tailrace/index/data_index.hpp"
#include "tailrace/index/history/index_files.hpp"
#include "tailrace/query/analytics/functions.hpp"
#include "tailrace/query/analytics/store_result.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/engine.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/value_set.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnBuffer;
using index::PositionRange;

std::string csv_of(Session& session, const std::string& sql) {
  char* bytes = nullptr;
  std::size_t size = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(::open_memstream(&bytes, &size),
                                                       std::fclose);
  session.execute(sql).write(Format::csv, file.get());
  file.reset();
  const std::unique_ptr<char, void (*)(void*)> owner(bytes, std::free);
  return {bytes, size};
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

/// Random sets of the values must agree with comparing each, row by row and through bounds.
template <class T> void check_sets(binlog::Type type, const std::vector<T>& ascending) {
  ColumnBuffer buffer(type);
  for (const T value : ascending) {
    buffer.push(value);
  }
  buffer.push_null();
  const binlog::ColumnView column = buffer.view();
  std::mt19937 random(1);
  ValueSet set;
  Mask expected(column.rows, 0);
  for (int step = 0; step < 2000; ++step) {
    const std::size_t pivot = random() % ascending.size();
    const auto kind = random() % 4;
    const Key key = key_of(ascending[pivot]);
    const std::array tests{ValueSet::one_of({key}), ValueSet::at_least(key), ValueSet::above(key),
                           ValueSet::null()};
    const bool is_kept = random() % 3 != 0;
    set = is_kept ? set | tests.at(kind) : ~(set & tests.at(kind)) & (set | tests.at(kind));
    for (std::size_t row = 0; row < column.rows; ++row) {
      const bool is_null = row == ascending.size();
      const bool passes =
          is_null ? kind == 3 : std::array{row == pivot, row >= pivot, row > pivot, false}.at(kind);
      expected[row] = is_kept ? expected[row] != 0 || passes : (expected[row] != 0) != passes;
    }
    REQUIRE(set.select(column) == expected);
    const std::size_t count = 1 + (random() % (column.rows - pivot));
    const Verdict verdict = set.judge(storage::bounds_of(column.slice(pivot, count)), type);
    const auto part = std::span(expected).subspan(pivot, count);
    REQUIRE_FALSE((verdict == Verdict::none && std::ranges::contains(part, 1)));
    REQUIRE_FALSE((verdict == Verdict::all && std::ranges::contains(part, 0)));
  }
}

} // namespace

TEST_CASE("value sets agree with comparing each value, at the ends of every type too") {
  using binlog::Int128;
  using binlog::Scalar;
  using Long = std::numeric_limits<std::int64_t>;
  using Double = std::numeric_limits<double>;
  check_sets<std::int8_t>({Scalar::int8}, {-128, -127, -9, -7, -5, -1, 0, 1, 5, 7, 9, 126, 127});
  check_sets<std::int64_t>({Scalar::int64}, {Long::min(), Long::min() + 1, -7, -5, -1, 0, 5, 7, 9,
                                             Long::max() - 1, Long::max()});
  check_sets<double>({Scalar::float64}, {-Double::infinity(), Double::lowest(), -1,
                                         -Double::denorm_min(), -0.0, Double::denorm_min(), 1,
                                         Double::max(), Double::infinity(), -Double::quiet_NaN()});
  check_sets<Int128>({Scalar::decimal, false, 38, 0},
                     {Int128{Long::min()} * 4, Int128{Long::min()} - 1, Long::min(), -3, 0, 3,
                      Long::max(), Int128{Long::max()} + 2, Int128{Long::max()} * 4});
  check_sets<std::string_view>(
      {Scalar::bytes},
      {"", {"\0", 1}, "a", {"a\0", 2}, "abcdefgh", "abcdefgh1", "abcdefgh2", "b", "\x80", "\xFF"});
}

TEST_CASE("row sets that Deephaven wrote are read, and ours read back") {
  const std::vector<std::pair<std::string_view, std::vector<PositionRange>>> written{
      {"20", {}},
      {"1C02000520", {{0, 1}, {5, 6}}},
      {"14020000FF7F20", {{0, 130}}},
      {"0A000186A00AFFFE796120", {{100000, 200000}}},
      {"14040001FFFE000401250CFF0A0001104320", {{1, 4}, {7, 8}, {300, 302}, {70000, 70001}}},
      {"0B000000012A05F2000CFF20", {{5000000000, 5000000002}}}};
  for (const auto& [hex, ranges] : written) {
    CHECK(index::decode_row_set(from_hex(hex)) == ranges);
    index::RowSetWriter writer;
    for (const PositionRange range : ranges) {
      writer.add(range);
    }
    CHECK(index::decode_row_set(writer.bytes()) == ranges);
  }
  for (const std::string_view hex : {"", "0C", "0C05", "0CFF20", "0F0020", "2C0020"}) {
    CHECK_THROWS_AS(index::decode_row_set(from_hex(hex)), Error);
  }
}

TEST_CASE("an index that outgrows its budget still has each key once, with all its rows") {
  const testing::TemporaryRoot root;
  const schema::Table table{.columns = {{.id = 1, .name = "Key"}}, .data_indexes = {{0}}};
  constexpr std::int64_t group_rows = 2000;
  constexpr std::int64_t keys = 5000;
  constexpr std::int64_t rows = 8 * group_rows;
  storage::HistoryFile data{.columns = {{1, "Key", {}}}};
  const storage::FileSnapshot file{
      .file = &data, .path = root.path() / "data.parquet", .index_directory = root.indexes()};
  storage::ParquetWriter writer(root.fs(), file.path, table.columns, {});
  storage::ChunkEncoder encoder(schema::Codec::zstd);
  for (std::int64_t first = 0; first < rows; first += group_rows) {
    ColumnBuffer values({});
    for (std::int64_t row = first; row < first + group_rows; ++row) {
      values.push(row % keys);
    }
    const storage::EncodedChunk chunk = encoder.encode(values.view());
    writer.add_row_group(group_rows, {&chunk, 1});
    data.row_groups.push_back({static_cast<std::uint64_t>(first), group_rows, {}, {chunk.summary}});
  }
  const storage::WrittenFile written = writer.finish({});
  data.size_bytes = written.size_bytes;
  data.footer_checksum = written.footer_checksum;

  REQUIRE(index::write_index_files(root.fs(), table, file, 100'000) == 1);
  const auto stored = index::IndexFile::open(root.fs(), file, table.columns);
  CHECK(stored->summary().row_groups.size() > 4);
  std::map<std::int64_t, std::vector<PositionRange>> found;
  for (std::size_t group = 0; group < stored->summary().row_groups.size(); ++group) {
    const auto key = stored->read(group, table.columns[0], {});
    const auto sets = stored->read(group, index::row_set_column(), {});
    for (std::size_t row = 0; row < key.view.rows; ++row) {
      const auto ranges = index::decode_row_set(sets.view.at<std::string_view>(row));
      REQUIRE(found.emplace(key.view.at<std::int64_t>(row), ranges).second);
    }
  }
  std::map<std::int64_t, std::vector<PositionRange>> expected;
  for (std::uint64_t row = 0; row < rows; ++row) {
    expected[static_cast<std::int64_t>(row % keys)].push_back({row, row + 1});
  }
  CHECK(found == expected);
}

TEST_CASE("a session notices deploys between statements, prepared ones included") {
  const testing::TemporaryRoot root;
  const auto deploy = [&](const std::string& more) {
    codegen::deploy_text(root, R"(<Table namespace="A" name="T" storageType="SplayedOnDisk">
                                  <Column name="X" dataType="int"/>)" +
                                   more + "</Table>");
  };
  Session session = Engine(root).connect();
  CHECK_THROWS_AS(session.execute("FROM A.T"), Error);
  deploy("");
  session.execute("PREPARE everything AS FROM A.T; BEGIN");
  CHECK(csv_of(session, "FROM A.T") == "X\n");
  deploy(R"(<Column name="Y" dataType="int"/>)");
  CHECK(csv_of(session, "FROM A.T") == "X\n");
  session.execute("COMMIT");
  CHECK(csv_of(session, "FROM A.T") == "X,Y\n");
  CHECK(csv_of(session, "EXECUTE everything") == "X,Y\n");
  CHECK_FALSE(io::has_readers_since(root, root.fs().monotonic_nanos()));
}

TEST_CASE("an interrupted statement fails, and its session goes on") {
  const testing::TemporaryRoot root;
  Session session = Engine(root).connect();
  {
    const std::jthread interrupter([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        session.interrupt();
        std::this_thread::yield();
      }
    });
    CHECK_THROWS_AS(session.execute("SELECT sum(range) FROM range(1000000000000)"), Error);
  }
  CHECK(csv_of(session, "SELECT 1 AS one") == "one\n1\n");
}

TEST_CASE("joins and last_by give up their own work when the query is cancelled") {
  const testing::TemporaryRoot root;
  codegen::deploy_text(root, R"(<Table namespace="A" name="T" storageType="SplayedOnDisk"
                                timeColumn="Time"><Column name="X" dataType="int"/>
                                <Column name="Time" dataType="DateTime"/></Table>)");
  Session session = Engine(root).connect();
  Result row = session.execute("SELECT 1 AS X, now() AS Time");
  store_result(root, row, {"A.T", "feed"});
  std::vector<TableFunction> functions = join_functions();
  functions.push_back(last_by_function());
  for (const TableFunction& function : functions) {
    Arguments arguments;
    arguments.positional.assign(function.positional.size() - 1, std::string("A.T"));
    arguments.positional.emplace_back(std::vector<std::string>{"X"});
    const auto count_rows = [&](const Allowance& allowance) {
      schema::Catalog catalog(root);
      Snapshot snapshot(root, catalog, allowance);
      std::size_t rows = 0;
      for (const ScanUnit& unit : function.bind(snapshot, arguments)->plan(snapshot, {}).units) {
        rows += Batch(unit).count();
      }
      return rows;
    };
    CHECK(count_rows({}) == 1);
    CHECK_THROWS_AS(count_rows({.check_stop = [] { throw std::domain_error("cancelled"); }}),
                    std::domain_error);
  }
}

} // namespace tailrace::query
