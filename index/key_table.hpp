#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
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
                                 std::span<const std::uint32_t> rows);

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
  std::vector<std::uint32_t> look_up(std::span<const binlog::ColumnView> keys,
                                     std::span<const std::uint32_t> rows);

  TupleIds ids_;
  std::vector<binlog::ColumnBuffer> tuples_;
};

} // namespace tailrace::index
