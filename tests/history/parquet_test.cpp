#include <catch2/catch_test_macros.hpp>

#include "tailrace/storage/history/parquet_source.hpp"
#include "tailrace/storage/history/parquet_writer.hpp"
#include "tailrace/tests/support/random_columns.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;
using testing::exact_texts;

void check_round_trip(const ColumnView& column, schema::Codec codec, testing::Random& random) {
  const testing::SimulatedDisk disk;
  testing::SimulatedProcess fs(disk);
  const std::vector<schema::Column> columns{{1, "Value", column.type}};
  const WrittenFile written =
      write_parquet_file(fs, "/file", columns, {&column, 1}, {}, {.codec = codec});
  const ParquetSource source(fs.open("/file", io::OpenMode::read)->map(written.size_bytes),
                             "/file");

  const bool is_whole_equal =
      exact_texts(source.read(0, 0, column.type).view) == exact_texts(column);
  CHECK(is_whole_equal);
  const std::size_t first = random.one_in(2) ? random.below(column.rows)
                                             : column.rows - 1 - random.below(column.rows / 8 + 1);
  const RowRange range{first, random.between(1, std::min<std::size_t>(5000, column.rows - first))};
  const bool is_range_equal = exact_texts(source.read(0, 0, column.type, range).view) ==
                              exact_texts(column.slice(range.first, range.count));
  CHECK(is_range_equal);
}

} // namespace

TEST_CASE("every type reads back bit for bit, whole and by range") {
  testing::Random random(1);
  for (const binlog::Type type : testing::every_type()) {
    for (const std::size_t rows :
         {1U, 2U, 33U, 129U, 130U, 700U, 700U, 700U, 700U, 700U, 5000U, 5000U, 40000U}) {
      INFO(binlog::type_name(type) << ", " << rows << " rows");
      binlog::ColumnBuffer buffer(type);
      testing::RandomValues(random).add_to(buffer, rows);
      check_round_trip(buffer.view(), static_cast<schema::Codec>(random.below(5)), random);
    }
  }
}

TEST_CASE("long runs of nulls and of values read back, from any first row") {
  testing::Random random(4);
  for (int round = 0; round < 40; ++round) {
    INFO("round " << round);
    binlog::ColumnBuffer buffer({binlog::Scalar::int32});
    for (const std::size_t rows = round < 2 ? 400'000 : 2000; buffer.rows() < rows;) {
      const std::size_t kind = random.below(3);
      for (std::size_t left = random.between(1, 300); left > 0; --left) {
        kind == 0 || (kind == 1 && random.one_in(2)) ? buffer.push_null()
                                                     : buffer.push(static_cast<std::int32_t>(left));
      }
    }
    const std::size_t first = random.below(70);
    check_round_trip(buffer.view().slice(first, buffer.rows() - first), schema::Codec::zstd,
                     random);
  }
}

TEST_CASE("dictionary-coded text reads back") {
  testing::Random random(2);
  for (int round = 0; round < 30; ++round) {
    INFO("round " << round);
    binlog::ColumnBuffer buffer({binlog::Scalar::string});
    testing::RandomValues(random).add_to(buffer, round < 2 ? 200000 : random.between(1, 3000));
    check_round_trip(testing::dictionary_coded(buffer.view()).view, schema::Codec::zstd, random);
  }
}

TEST_CASE("a chunk with NaN has no range in Parquet's statistics") {
  binlog::ColumnBuffer buffer({binlog::Scalar::float64});
  buffer.push(0.0);
  buffer.push(2.5);
  ChunkEncoder encoder(schema::Codec::zstd);
  const ChunkStatistics numbers = encoder.encode(buffer.view()).statistics;
  REQUIRE(numbers.has_range);
  CHECK(std::signbit(io::load<double>(numbers.min.data())));
  CHECK(io::load<double>(numbers.max.data()) == 2.5);

  buffer.push(std::numeric_limits<double>::quiet_NaN());
  const EncodedChunk chunk = encoder.encode(buffer.view());
  CHECK_FALSE(chunk.statistics.has_range);
  CHECK(chunk.summary.bounds.max > order_key(std::numeric_limits<double>::infinity()));
}

} // namespace tailrace::storage
