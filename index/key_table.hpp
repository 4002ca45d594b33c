#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/index/row_refs.hpp"
#include "tailrace/index/tuple_ids.hpp"

namespace tailrace::index {

/// TupleIds that keeps the tuples as well.
class KeyTable {
public:
  explicit KeyTable(std::span<const binlog::Type> types) : ids_(types.size()) {
    for (const binlog::Type type : types) {
      tuples_.emplace_back(type);
    }
  }

  /// The numbers of the listed rows.
  std::vector<std::uint32_t> add(std::span<const binlog::ColumnView> keys,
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

  /// The numbers of all rows.
  std::vector<std::uint32_t> add(std::span<const binlog::ColumnView> keys, std::size_t rows) {
    return add(keys, all_rows(rows));
  }

  std::size_t size() const { return ids_.size(); }

  /// The tuples by number. Valid until the next `add`.
  std::vector<binlog::ColumnView> columns() {
    std::vector<binlog::ColumnView> views;
    for (binlog::ColumnBuffer& values : tuples_) {
      views.push_back(values.view());
    }
    return views;
  }

private:
  TupleIds ids_;
  std::vector<binlog::ColumnBuffer> tuples_;
};

} // namespace tailrace::index
