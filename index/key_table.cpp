#include "tailrace/index/key_table.hpp"

#include <algorithm>

namespace tailrace::index {

std::vector<std::uint32_t> KeyTable::add(std::span<const binlog::ColumnView> keys,
                                         std::span<const std::uint32_t> rows) {
  // Mixing codes goes through every row, listed or not.
  const bool lists_most = 2 * rows.size() > keys.front().rows;
  const auto mixed = lists_most ? mix_codes(keys, rows.size() / 2) : std::nullopt;
  if (!mixed) {
    return look_up(keys, rows);
  }
  // Only the first row with each combination of codes is looked up.
  std::vector<std::uint32_t> by_code(mixed->limit, 1);
  std::vector<std::uint32_t> firsts(mixed->limit + 1);
  std::size_t distinct = 0;
  for (const std::uint32_t row : rows) {
    firsts[distinct] = row;
    distinct += std::exchange(by_code[mixed->codes[row]], 0);
  }
  firsts.resize(distinct);
  for (std::size_t i = 0; const std::uint32_t number : look_up(keys, firsts)) {
    by_code[mixed->codes[firsts[i++]]] = number;
  }
  std::vector<std::uint32_t> numbers(rows.size());
  std::ranges::transform(rows, numbers.begin(),
                         [&](std::uint32_t row) { return by_code[mixed->codes[row]]; });
  return numbers;
}

std::vector<std::uint32_t> KeyTable::look_up(std::span<const binlog::ColumnView> keys,
                                             std::span<const std::uint32_t> rows) {
  const std::size_t known = size();
  std::vector<std::uint32_t> numbers = ids_.ids_of(keys, rows);
  std::vector<std::uint32_t> new_rows;
  for (std::size_t i = 0, added = size() - known; new_rows.size() < added; ++i) {
    if (numbers[i] == known + new_rows.size()) {
      new_rows.push_back(rows[i]);
    }
  }
  for (std::size_t key = 0; key < keys.size(); ++key) {
    tuples_[key].gather(keys[key], new_rows.data(), new_rows.size());
  }
  return numbers;
}

} // namespace tailrace::index
