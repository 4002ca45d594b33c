// The branch-free loops, against plain ones, on slices at every bit offset.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <map>
#include <random>
#include <set>

#include "tailrace/binlog/string_ids.hpp"
#include "tailrace/storage/bounds.hpp"
#include "tailrace/storage/intraday/block_builder.hpp"
#include "tailrace/tests/support/random_columns.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;
using binlog::Scalar;

ColumnView random_slice(ColumnBuffer& column, std::mt19937_64& random) {
  const std::size_t first = random() % column.rows();
  return column.view().slice(first, 1 + (random() % (column.rows() - first)));
}

template <class Make>
ColumnBuffer random_column(Scalar scalar, std::mt19937_64& random, Make make) {
  ColumnBuffer column({scalar});
  const std::uint64_t nulls_in_100 = std::array{0U, 1U, 50U, 100U}.at(random() % 4);
  for (std::size_t rows = 1 + (random() % 3000); rows > 0; --rows) {
    random() % 100 < nulls_in_100 ? column.push_null() : column.push(make());
  }
  return column;
}

TEST_CASE("strings are numbered in order of appearance, even when only a size or a zero differs") {
  std::mt19937_64 random(GENERATE(range(0U, 60U)));
  const std::size_t sizes = 1 + (random() % 20);
  std::string text;
  const auto make = [&] {
    text.resize(random() % sizes);
    // These bytes are also what the table marks its slots with.
    std::ranges::generate(text,
                          [&] { return std::array{'\0', '\7', '\12', '\13'}.at(random() % 4); });
    return std::string_view(text);
  };
  binlog::StringIds ids;
  std::map<std::string, std::size_t, std::less<>> model;
  for (int turn = 0; turn < 3; ++turn) {
    ColumnBuffer column = random_column(Scalar::bytes, random, make);
    const ColumnView view = random_slice(column, random);
    std::vector<std::uint32_t> found(view.rows);
    ids.ids_of(view, found.data());
    std::vector<std::uint32_t> expected(view.rows);
    for (std::size_t row = 0; row < view.rows; ++row) {
      if (!view.is_null(row)) {
        expected[row] = model.emplace(view.entry(row), model.size()).first->second;
      }
    }
    REQUIRE(found == expected);
    REQUIRE(ids.size() == model.size());
  }
}

TEST_CASE("a block takes coded text with its values, and only the entries that its rows use") {
  std::mt19937_64 random(GENERATE(range(0U, 40U)));
  ColumnBuilder builder({1, "Text", {Scalar::bytes}});
  ColumnBuffer expected({Scalar::bytes});
  std::set<std::string> used;
  for (int batch = 0; batch < 3; ++batch) {
    const std::size_t distinct = 1 + (random() % (batch == 0 ? 700 : 20));
    std::string text;
    ColumnBuffer plain = random_column(Scalar::bytes, random, [&]() -> std::string_view {
      return text = std::to_string(random() % distinct);
    });
    ColumnBuilder coder({1, "Text", {Scalar::bytes}});
    coder.append(plain.view());
    const std::size_t first = random() % 2 == 0 ? 0 : plain.rows() / 3;
    const ColumnView coded = coder.view().slice(first, plain.rows() - first);
    builder.append(coded);
    expected.append(coded);
    for (std::size_t row = 0; row < coded.rows; ++row) {
      if (!coded.is_null(row)) {
        used.emplace(coded.at<std::string_view>(row));
      }
    }
  }
  CHECK(testing::exact_texts(builder.view()) == testing::exact_texts(expected.view()));
  CHECK(builder.view().dictionary_size == used.size());
}

TEST_CASE("bounds leave out the nulls, and a copy keeps them") {
  std::mt19937_64 random(GENERATE(range(0U, 40U)));
  for (const Scalar scalar : {Scalar::int8, Scalar::int16, Scalar::character, Scalar::int32,
                              Scalar::int64, Scalar::float32, Scalar::float64, Scalar::bytes}) {
    binlog::visit(scalar, [&]<class T>(T) {
      std::array<std::uint64_t, 2> bits{};
      ColumnBuffer column = random_column(scalar, random, [&] {
        bits = {random(), random()};
        if constexpr (binlog::is_text_v<T>) {
          return T(reinterpret_cast<const char*>(bits.data()), random() % 12);
        } else {
          return io::load<T>(bits.data());
        }
      });
      const ColumnView view = random_slice(column, random);
      ColumnBuffer copy({scalar});
      copy.append(random_slice(column, random));
      const std::size_t before = copy.rows();
      copy.append(view);
      Bounds expected;
      std::size_t wrong_rows = 0;
      for (std::size_t row = 0; row < view.rows; ++row) {
        const std::int64_t key = order_key(view.at<T>(row));
        expected.widen(view.is_null(row) ? Bounds{.has_nulls = true} : Bounds{key, key});
        wrong_rows += copy.view().is_null(before + row) != view.is_null(row) ? 1 : 0;
      }
      const Bounds found = bounds_of(view);
      CHECK(std::tie(found.min, found.max, found.has_nulls) ==
            std::tie(expected.min, expected.max, expected.has_nulls));
      CHECK(wrong_rows == 0);
    });
  }
}

} // namespace
} // namespace tailrace::storage
