#include <chrono>

#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/expression/evaluator.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::schema {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

/// From 1, of the first value that is a date; 0 when none is.
std::int32_t day_of_year(const binlog::Partition& partition) {
  using namespace std::chrono;
  for (const std::string& value : partition) {
    if (const auto number = parse_day(value)) {
      const sys_days day{days(*number)};
      return static_cast<std::int32_t>(
          (day - sys_days(year_month_day(day).year() / January / 1)).count() + 1);
    }
  }
  return 0;
}

std::vector<std::uint32_t> by_expression(const Table& table, const binlog::Partition& partition,
                                         std::span<const ColumnView> columns, std::size_t rows) {
  std::vector<ColumnView> variables(table.columns.size());
  const auto positions = key_formula_columns(table);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    variables[positions[i]] = columns[i];
  }
  std::vector<ColumnBuffer> constants;
  for (std::size_t i = 0; i < table.partitioning_columns.size(); ++i) {
    constants.push_back(partition_value(table.partitioning_columns[i], partition.at(i)));
  }
  constants.emplace_back(binlog::Type{binlog::Scalar::int32}).push(day_of_year(partition));
  for (ColumnBuffer& constant : constants) {
    variables.push_back(constant.view());
  }

  ColumnBuffer results = evaluate(*declarations_of(table).key_formula.expression, variables, rows);
  const ColumnView keys = results.view();
  const std::int64_t count = merge_settings(table).writable_partitions;
  std::vector<std::uint32_t> numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    // Java's abs and % can both give a negative number.
    const std::int64_t key = keys.is_null(row) ? 0 : keys.at<std::int64_t>(row);
    numbers[row] = static_cast<std::uint32_t>(((key % count) + count) % count);
  }
  return numbers;
}

std::vector<std::uint32_t> by_hash(const Table& table, const binlog::Partition& partition,
                                   std::span<const ColumnView> columns, std::size_t rows) {
  // Successive days take successive partitions, so that their sizes even out.
  const std::uint64_t start = io::checksum(table.name.text());
  const std::int32_t day = day_of_year(partition);
  const std::uint64_t turn = day != 0 ? day : io::checksum(binlog::partition_text(partition));
  std::vector<std::uint32_t> numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint64_t hash = start;
    for (const ColumnView& column : columns) {
      hash = column.is_null(row) ? hash : io::checksum(column.bytes_at(row), hash);
    }
    numbers[row] = (hash + turn) % merge_settings(table).writable_partitions;
  }
  return numbers;
}

} // namespace

std::vector<std::size_t> key_formula_columns(const Table& table) {
  if (merge_settings(table).writable_partitions == 1) {
    return {};
  }
  const KeyFormula& formula = declarations_of(table).key_formula;
  auto positions = formula.expression ? variables_of(*formula.expression) : formula.hashed_columns;
  std::erase_if(positions, [&](std::size_t position) { return position >= table.columns.size(); });
  return positions;
}

std::vector<std::uint32_t> evaluate_key_formula(const Table& table,
                                                const binlog::Partition& partition,
                                                std::span<const ColumnView> columns,
                                                std::size_t rows) {
  if (merge_settings(table).writable_partitions == 1) {
    return std::vector<std::uint32_t>(rows);
  }
  const auto compute = declarations_of(table).key_formula.expression ? by_expression : by_hash;
  if (columns.empty()) {
    return std::vector(rows, compute(table, partition, {}, 1)[0]);
  }
  const ColumnView& first = columns[0];
  if (columns.size() > 1 || first.codes == nullptr || first.dictionary_size >= rows) {
    return compute(table, partition, columns, rows);
  }

  // Once for each entry of the dictionary, and once for null.
  ColumnBuffer entries(first.type);
  entries.append(first.dictionary());
  entries.push_null();
  const ColumnView distinct = entries.view();
  const auto by_code = compute(table, partition, {&distinct, 1}, distinct.rows);
  std::vector<std::uint32_t> numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    numbers[row] = first.is_null(row) ? by_code.back() : by_code[first.code(row)];
  }
  return numbers;
}

} // namespace tailrace::schema
