#include <catch2/catch_test_macros.hpp>
#include <map>
#include <mutex>
#include <numeric>

#include "tailrace/merge/row_hashes.hpp"
#include "tailrace/merge/sorting/row_sorter.hpp"
#include "tailrace/schema/declarations.hpp"
#include "tailrace/tests/support/random_columns.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;
using testing::dictionary_coded;
using testing::Random;
using Texts = std::vector<std::string>;

/// SQL's order, with nulls first: NaN is above every number, and the zeros are equal.
std::weak_ordering compare(const ColumnView& column, std::size_t a, std::size_t b) {
  if (column.is_null(a) || column.is_null(b)) {
    return column.is_null(b) <=> column.is_null(a);
  }
  return binlog::visit(column.type.scalar, [&]<class T>(T) -> std::weak_ordering {
    const T x = column.at<T>(a);
    const T y = column.at<T>(b);
    if constexpr (std::is_floating_point_v<T>) {
      return std::isnan(x) || std::isnan(y) ? std::isnan(x) <=> std::isnan(y)
                                            : int{x > y} <=> int{x < y};
    } else {
      return x <=> y;
    }
  });
}

/// A random table, and its rows in row order.
struct Day {
  schema::Table table;
  std::vector<schema::SortColumn> keys;
  std::vector<binlog::ColumnBuffer> buffers;
  std::vector<ColumnView> columns;
  SortInput input{.sources = {"a", "é", "~000001"}};

  Day(Random& random, std::size_t rows) {
    const auto declarations = std::make_shared<schema::Declarations>();
    const std::vector<binlog::Type> types = testing::every_type();
    const std::size_t grouping = random.below(3);
    const std::size_t sorted = grouping + random.below(2);
    for (std::uint32_t i = 0; i < 6; ++i) {
      const binlog::Type type =
          random.one_in(3) ? binlog::Type{binlog::Scalar::string} : random.pick(types);
      table.columns.push_back({i + 1, "C" + std::to_string(i), i < sorted ? type.element() : type,
                               i < grouping, !random.one_in(4)});
      testing::RandomValues(random).add_to(buffers.emplace_back(table.columns.back().type), rows);
      if (i < sorted) {
        keys.push_back({i, i >= grouping && random.one_in(2)});
      }
    }
    declarations->merge_settings.sort.assign(keys.begin() + static_cast<std::ptrdiff_t>(grouping),
                                             keys.end());
    declarations->merge_settings.writable_partitions = random.one_in(2) ? 1 : 3;
    declarations->key_formula.hashed_columns = table.grouping_columns();
    table.declarations = declarations;
    buffers.emplace_back(storage::source_column().type);
    buffers.emplace_back(storage::seq_column().type);
    for (std::size_t row = 0; row < rows; ++row) {
      buffers[6].push<std::string_view>(input.sources[row * 3 / rows]);
      buffers[7].push(row);
    }
    for (binlog::ColumnBuffer& buffer : buffers) {
      columns.push_back(buffer.view());
    }
    add_stretches(random, rows);
  }

  void add_stretches(Random& random, std::size_t rows) {
    for (std::size_t first = 0, count = 0; first < rows; first += count) {
      count = std::min<std::size_t>(rows - first, random.one_in(5) ? 1 : random.between(1, 600));
      storage::HistoryRows part{.rows = count};
      for (const ColumnView& column : columns) {
        const ColumnView slice = column.slice(first, count);
        part.columns.push_back(column.type.is_text() && random.one_in(2)
                                   ? dictionary_coded(slice)
                                   : storage::MappedColumn{slice});
      }
      input.stretches.push_back({count, nullptr, [part](const auto&, auto) { return part; }});
    }
    if (random.one_in(3)) {
      std::ranges::reverse(input.stretches);
      input.is_in_row_order = false;
    }
  }

  std::vector<std::uint32_t> writables() const {
    const std::size_t inputs = schema::key_formula_columns(table).size();
    return schema::evaluate_key_formula(table, {}, std::span(columns).first(inputs),
                                        columns[0].rows);
  }

  std::vector<std::uint32_t> expected_order() const {
    const std::vector<std::uint32_t> writable = writables();
    std::vector<std::uint32_t> order(writable.size());
    std::ranges::iota(order, 0U);
    std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
      std::weak_ordering result = writable[a] <=> writable[b];
      for (std::size_t i = 0; result == 0 && i < keys.size(); ++i) {
        result = keys[i].is_descending ? compare(columns[i], b, a) : compare(columns[i], a, b);
      }
      return result < 0;
    });
    return order;
  }
};

} // namespace

TEST_CASE("rows come out as a stable sort gives them, in memory or through the spill file") {
  std::size_t spills = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    Random random(seed);
    const Day day(random, random.one_in(6) ? random.between(1, 5) : 3000);
    const testing::SimulatedDisk disk;
    testing::SimulatedProcess fs(disk);
    fs.before_each([&](testing::Operation operation, const io::Path&) {
      spills += operation == testing::Operation::create ? 1 : 0;
    });
    const JobOptions options{.memory_bytes = random.one_in(3) ? default_memory_bytes
                                                              : random.between(20'000, 200'000)};

    std::mutex mutex;
    std::map<std::pair<std::uint32_t, std::size_t>, std::vector<Texts>> groups;
    const auto keep = [&](const SortedRows& rows) {
      const std::scoped_lock lock(mutex);
      for (std::size_t i = 0; i < day.columns.size(); ++i) {
        groups[{rows.writable, rows.number}].push_back(testing::exact_texts(rows.column(i)));
      }
    };
    sort_rows(io::Root(fs, "/"), day.table, {}, day.input, "/spill", options, keep,
              [](std::uint64_t) {});

    const std::vector<std::uint32_t> order = day.expected_order();
    for (std::size_t i = 0; i < day.columns.size(); ++i) {
      binlog::ColumnBuffer expected(day.columns[i].type);
      expected.gather(day.columns[i], order.data(), order.size());
      Texts found;
      for (const auto& group : groups) {
        found.append_range(group.second[i]);
      }
      const bool is_equal = found == testing::exact_texts(expected.view());
      INFO("column " << i);
      REQUIRE(is_equal);
    }
  }
  CHECK(spills > 20);
}

TEST_CASE("text of writers that take turns is sorted from where it lies, without being spilled") {
  constexpr std::size_t stretch_rows = 3000;
  constexpr std::size_t rows = 4 * stretch_rows;
  const binlog::Type text{binlog::Scalar::string};
  const auto key_of = [](std::size_t row) { return std::to_string(row / 701 * 5 % 7); };
  const auto message_of = [](std::size_t row) {
    return row % 11 == 3 ? std::string() : std::string(300 + (row % 50), 'm') + std::to_string(row);
  };
  std::array<binlog::ColumnBuffer, 4> buffers{
      binlog::ColumnBuffer(text), binlog::ColumnBuffer(text), binlog::ColumnBuffer(text),
      binlog::ColumnBuffer(storage::seq_column().type)};
  for (std::size_t row = 0; row < rows; ++row) {
    buffers[0].push<std::string_view>(key_of(row));
    message_of(row).empty() ? buffers[1].push_null()
                            : buffers[1].push<std::string_view>(message_of(row));
    buffers[2].push<std::string_view>("a");
    buffers[3].push(row);
  }
  schema::Table table;
  table.columns = {{1, "Process", text, true, true}, {2, "Message", text, false, false}};
  table.declarations = std::make_shared<schema::Declarations>();

  // Each mapping is a copy at an address of its own, which ends with its last user.
  const ColumnView messages = buffers[1].view();
  const auto map_file = [&] {
    const auto copy = std::make_shared<std::string>(messages.values, messages.offsets[rows]);
    return io::Mapping{{copy, copy->data()}, copy->size()};
  };
  SortInput input{.sources = {"a"}};
  for (std::size_t first = 0; first < rows; first += stretch_rows) {
    storage::HistoryRows part{.rows = stretch_rows};
    for (binlog::ColumnBuffer& buffer : buffers) {
      part.columns.push_back({buffer.view().slice(first, stretch_rows)});
    }
    input.stretches.push_back({stretch_rows, map_file, [part](const io::Mapping& file, auto) {
                                 storage::HistoryRows mapped = part;
                                 mapped.columns[1].view.values = file.data.get();
                                 return mapped;
                               }});
  }

  const testing::SimulatedDisk disk;
  testing::SimulatedProcess fs(disk);
  bool has_spilled = false;
  fs.before_each([&](testing::Operation, const io::Path&) { has_spilled = true; });
  std::vector<std::pair<std::string, std::uint64_t>> found;
  std::size_t wrong_messages = 0;
  const auto keep = [&](const SortedRows& sorted) {
    const ColumnView numbers = sorted.column(3);
    const std::size_t before = found.size();
    for (std::size_t row = 0; row < sorted.rows; ++row) {
      found.emplace_back(key_of(numbers.at<std::uint64_t>(row)), numbers.at<std::uint64_t>(row));
    }
    const ColumnView column = sorted.column(1);
    for (std::size_t row = 0; row < sorted.rows; ++row) {
      const std::string expected = message_of(found[before + row].second);
      wrong_messages += column.is_null(row) != expected.empty() ||
                                (!expected.empty() && column.at<std::string_view>(row) != expected)
                            ? 1
                            : 0;
    }
  };
  sort_rows(io::Root(fs, "/"), table, {}, input, "/spill", {.memory_bytes = 2 << 20}, keep,
            [](std::uint64_t) {});
  CHECK(found.size() == rows);
  CHECK(std::ranges::adjacent_find(found, std::greater_equal()) == found.end());
  CHECK(wrong_messages == 0);
  CHECK(!has_spilled);
}

TEST_CASE("row hashes are equal exactly when the rows are, however they are coded") {
  Random random(3);
  for (const binlog::Type type : testing::every_type()) {
    for (int round = 0; round < 5; ++round) {
      binlog::ColumnBuffer buffer(type);
      testing::RandomValues(random).add_to(buffer, 300);
      const storage::MappedColumn column{buffer.view()};
      const std::vector<std::uint64_t> hashes = hash_rows({&column, 1}, 300);
      const Texts texts = testing::exact_texts(column.view);
      std::size_t mismatches = 0;
      for (std::size_t row = 0; row < 300; ++row) {
        for (std::size_t other = row - std::min<std::size_t>(row, 20); other < row; ++other) {
          mismatches += (hashes[row] == hashes[other]) != (texts[row] == texts[other]) ? 1 : 0;
        }
      }
      INFO(binlog::type_name(type));
      CHECK(mismatches == 0);
      if (type.is_text()) {
        const storage::MappedColumn coded = dictionary_coded(column.view);
        CHECK(hash_rows({&coded, 1}, 300) == hashes);
      }
    }
  }
}

} // namespace tailrace::merge
