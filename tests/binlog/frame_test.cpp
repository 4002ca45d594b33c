#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/binlog/frame_encoder.hpp"
#include "tailrace/tests/support/random_columns.hpp"

namespace tailrace::binlog {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string encoded(const ColumnView& column) {
  io::ByteBuffer out;
  FrameEncoder().encode(&column, 1, out);
  return std::string(out.view());
}

std::vector<std::string> decoded(Type type, std::size_t rows, std::string_view payload,
                                 std::size_t columns = 1) {
  const LogLayout layout{.columns = std::vector<LogColumn>(columns, {"C", type})};
  FrameDecoder decoder;
  return testing::exact_texts(
      decoder.decode(layout, {{.rows = static_cast<std::uint32_t>(rows)}, payload})[0]);
}

template <class T> ColumnBuffer repeated(Type type, std::vector<T> values, std::size_t rows) {
  ColumnBuffer column(type);
  for (std::size_t row = 0; row < rows; ++row) {
    column.push(values[row % values.size()]);
  }
  return column;
}

TEST_CASE("every column comes out of a frame as it went in, and never grows") {
  testing::Random random(GENERATE(1, 2, 3));
  for (const Type type : testing::every_type()) {
    FrameEncoder encoder;
    for (const std::size_t rows : {1, 31, 32, 33, 300, 1500, 3000}) {
      ColumnBuffer buffer(type);
      const std::size_t skipped = random.below(12);
      testing::RandomValues(random).add_to(buffer, skipped + rows);
      const ColumnView column = buffer.view().slice(skipped, rows);
      io::ByteBuffer out;
      encoder.encode(&column, 1, out);
      REQUIRE(decoded(type, rows, out.view()) == testing::exact_texts(column));
      REQUIRE(out.size() <= plain_bytes(column));
    }
  }
}

TEST_CASE("numbers take the fewest bytes that hold their range") {
  using Limits = std::numeric_limits<std::int64_t>;
  const auto [low, high, width] = GENERATE(
      table<std::int64_t, std::int64_t, std::size_t>({{7, 7, 0},
                                                      {-128, 127, 1},
                                                      {-128, 128, 2},
                                                      {Limits::max() - 65535, Limits::max(), 2},
                                                      {Limits::min(), Limits::min() + 65536, 3},
                                                      {-1, UINT32_MAX, 5},
                                                      {0, 1LL << 48, 8},
                                                      {Limits::min(), Limits::max(), 8}}));
  ColumnBuffer column = repeated<std::int64_t>({Scalar::int64}, {low, high}, 999);
  column.push_null();
  const std::string payload = encoded(column.view());
  CHECK(payload.size() == 1 + 125 + (width < 8 ? 9 : 0) + (1000 * width));
  CHECK(decoded(column.type(), 1000, payload) == testing::exact_texts(column.view()));
}

TEST_CASE("text that repeats is written once a frame") {
  const std::size_t distinct = GENERATE(1, 256, 257, 900);
  std::vector<std::string> names;
  while (names.size() < distinct) {
    names.push_back("name" + std::to_string(1000 + names.size()));
  }
  ColumnBuffer column =
      repeated<std::string_view>({Scalar::string}, {names.begin(), names.end()}, max_frame_rows);
  const std::string payload = encoded(column.view());
  CHECK(payload.size() == 5 + (9 * distinct) + (max_frame_rows * (distinct <= 256 ? 1 : 2)));
  CHECK(decoded(column.type(), max_frame_rows, payload) == testing::exact_texts(column.view()));
}

TEST_CASE("a packed column that makes no sense is refused") {
  using namespace std::string_literals;
  const std::string least(8, '\0');
  CHECK_THROWS_WITH(decoded({Scalar::string}, 2, "\4\1\0\0\0\1a\0\1"s),
                    ContainsSubstring("past the end of its dictionary"));
  CHECK_THROWS_WITH(decoded({Scalar::string}, 2, "\4\0\0\0\0\0\0"s), ContainsSubstring("empty"));
  CHECK_THROWS_WITH(decoded({Scalar::string}, 2, "\4\xFF\xFF\xFF\xFF"s),
                    ContainsSubstring("more entries"));
  CHECK_THROWS_WITH(decoded({Scalar::int32}, 1, "\4\5" + least + "abcde"),
                    ContainsSubstring("cannot be packed into 5 bytes"));
  for (const Type type : {Type{Scalar::boolean}, Type{Scalar::int64, true}}) {
    CHECK_THROWS_WITH(decoded(type, 1, "\4\0"s + least), ContainsSubstring("cannot be packed"));
  }
  CHECK_THROWS_WITH(decoded({Scalar::int64, true}, 1, "\2\xFF\xFF\xFF\xFF\4\0"s + least),
                    ContainsSubstring("unknown flags"));
}

TEST_CASE("a small frame that unpacks past the limit is refused") {
  const auto [type, column] = GENERATE(table<Type, std::string>(
      {{{Scalar::int64},
        encoded(repeated<std::int64_t>({Scalar::int64}, {1}, max_frame_rows).view())},
       {{Scalar::string},
        encoded(
            repeated<std::string_view>({Scalar::string}, {std::string(255, 'x')}, max_frame_rows)
                .view())}}));
  std::string payload;
  for (int i = 0; i < 200; ++i) {
    payload += column;
  }
  CHECK_THROWS_WITH(decoded(type, max_frame_rows, payload, 200),
                    ContainsSubstring("past the limit of 64 MiB"));
}

} // namespace
} // namespace tailrace::binlog
