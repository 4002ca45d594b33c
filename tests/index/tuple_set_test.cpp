#include <catch2/catch_test_macros.hpp>

#include "tailrace/index/tuple_ids.hpp"
#include "tailrace/index/tuple_set.hpp"
#include "tailrace/tests/support/random_columns.hpp"

namespace tailrace::index {

using binlog::ColumnBuffer;
using binlog::ColumnView;
using Rows = std::vector<std::uint32_t>;

TEST_CASE("a set finds new just the rows that numbering gives a new number") {
  const std::vector<binlog::Type> types = testing::every_type();
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    INFO("seed " << seed);
    testing::Random random(seed);
    std::vector<ColumnBuffer> buffers;
    for (std::size_t keys = random.between(1, 3); keys > 0; --keys) {
      testing::RandomValues(random).add_to(buffers.emplace_back(random.pick(types).element()),
                                           1000);
    }
    TupleSet set;
    TupleIds ids(buffers.size());
    for (std::size_t first = 0; first < 1000; first += 250) {
      std::vector<ColumnView> keys;
      for (ColumnBuffer& buffer : buffers) {
        keys.push_back(buffer.view().slice(first, 250));
      }
      const std::size_t known = ids.size();
      Rows expected;
      for (std::uint32_t row = 0; const std::uint32_t id : ids.ids_of(keys)) {
        if (id == known + expected.size()) {
          expected.push_back(row);
        }
        ++row;
      }
      REQUIRE(set.add(keys) == expected);
      REQUIRE(set.size() == ids.size());
    }
  }
}

TEST_CASE("tuples differ by where their text is divided, at any length") {
  for (const std::size_t size : {1U, 7U, 126U, 253U, 254U, 255U, 256U, 70'000U}) {
    INFO(size << " bytes");
    const std::string text(size, '\1');
    ColumnBuffer first({binlog::Scalar::string});
    ColumnBuffer second({binlog::Scalar::string});
    for (const std::size_t cut : {std::size_t{0}, size, std::size_t{0}}) {
      first.push(std::string_view(text).substr(0, cut));
      second.push(std::string_view(text).substr(cut));
    }
    first.push_null();
    second.push(std::string_view(text));
    TupleSet set;
    CHECK(set.add(std::array{first.view(), second.view()}) == Rows{0, 1, 3});
    CHECK(set.add(std::array{first.view(), second.view()}).empty());
  }
}

} // namespace tailrace::index
