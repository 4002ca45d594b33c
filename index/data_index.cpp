#include "tailrace/index/data_index.hpp"

#include <algorithm>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/index/sort_rows.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

/// Far above the id of any table's column, and below those of `_source` and `_seq`.
constexpr schema::ColumnId first_entry_column_id = 0x7FFF'FE00;
/// A part ends early once its row sets are this large, so that a lookup reads few of other keys.
constexpr std::size_t part_bytes = std::size_t{1} << 20U;

template <class T> void mark_changes(const char* values, std::span<std::uint8_t> changes) {
  for (std::size_t row = 1; row < changes.size(); ++row) {
    const char* value = values + (row * sizeof(T));
    changes[row] |= io::load<T>(value) != io::load<T>(value - sizeof(T)) ? 1 : 0;
  }
}

/// The first rows of runs in which the key stays the same, and then the end. In a merged file the
/// runs are long, and only their first rows need be looked up.
std::vector<std::uint32_t> run_edges(std::span<const ColumnView> keys) {
  std::vector<std::uint8_t> changes(keys.front().rows);
  for (const ColumnView& key : keys) {
    const char* values = key.codes != nullptr ? key.codes : key.values;
    switch (key.codes != nullptr ? key.code_bytes : binlog::width_bytes(key.type)) {
    case 1:
      mark_changes<std::uint8_t>(values, changes);
      break;
    case 2:
      mark_changes<std::uint16_t>(values, changes);
      break;
    case 4:
      mark_changes<std::uint32_t>(values, changes);
      break;
    case 8:
      mark_changes<std::uint64_t>(values, changes);
      break;
    default:
      std::ranges::fill(changes, 1);
    }
    for (std::size_t row = 1; key.validity != nullptr && row < key.rows; ++row) {
      changes[row] |= key.is_null(row) != key.is_null(row - 1) ? 1 : 0;
    }
  }
  changes.push_back(1);
  changes.front() = 1;
  std::vector<std::uint32_t> edges;
  for (std::size_t row = 0; row < changes.size(); ++row) {
    if (changes[row] == 0) {
      const void* next = std::memchr(&changes[row], 1, changes.size() - row);
      row = static_cast<const std::uint8_t*>(next) - changes.data();
    }
    edges.push_back(static_cast<std::uint32_t>(row));
  }
  return edges;
}

} // namespace

std::vector<IndexKeys> data_indexes(const schema::Table& table) {
  std::vector<IndexKeys> indexes;
  const auto add = [&](const IndexKeys& keys) {
    if (!keys.empty() && !std::ranges::contains(indexes, keys)) {
      indexes.push_back(keys);
    }
  };
  std::ranges::for_each(table.data_indexes, add);
  for (const std::size_t column : table.grouping_columns()) {
    add({column});
  }
  add(table.grouping_columns());
  return indexes;
}

std::vector<schema::Column> key_columns(const schema::Table& table, const IndexKeys& keys) {
  std::vector<schema::Column> columns;
  for (const std::size_t key : keys) {
    columns.push_back(table.columns[key]);
  }
  return columns;
}

std::vector<binlog::Type> types_of(std::span<const schema::Column> columns) {
  std::vector<binlog::Type> types;
  for (const schema::Column& column : columns) {
    types.push_back(column.type);
  }
  return types;
}

std::string index_id(std::span<const schema::Column> keys) {
  std::string id;
  for (const schema::Column& key : keys) {
    id += (id.empty() ? "" : "-") + std::to_string(key.id);
  }
  return id;
}

const schema::Column& row_set_column() {
  static const schema::Column column{.id = first_entry_column_id,
                                     .name = "dh_row_set",
                                     .type = {binlog::Scalar::bytes},
                                     .uses_symbol_table = false};
  return column;
}

const schema::Column& row_count_column() {
  static const schema::Column column{.id = first_entry_column_id + 1, .name = "_rows"};
  return column;
}

const schema::Column& range_count_column() {
  static const schema::Column column{.id = first_entry_column_id + 2, .name = "_ranges"};
  return column;
}

std::vector<schema::Column> entry_columns(std::span<const schema::Column> keys) {
  std::vector<schema::Column> columns(keys.begin(), keys.end());
  columns.insert(columns.end(), {row_set_column(), row_count_column(), range_count_column()});
  return columns;
}

IndexBuilder::IndexBuilder(std::span<const schema::Column> keys) : keys_(types_of(keys)) {}

void IndexBuilder::close_range() {
  if (open_.end == open_.first) {
    return;
  }
  Entry& entry = entries_[open_key_];
  row_set_bytes_ -= entry.positions.size_bytes();
  entry.positions.add(open_);
  row_set_bytes_ += entry.positions.size_bytes();
  entry.rows += static_cast<std::int64_t>(open_.end - open_.first);
  ++entry.ranges;
  open_.first = open_.end;
}

void IndexBuilder::extend(std::uint32_t key, PositionRange range) {
  if (key != open_key_ || range.first != open_.end) {
    close_range();
    open_key_ = key;
    open_.first = range.first;
  }
  open_.end = range.end;
}

void IndexBuilder::add(std::span<const ColumnView> keys, std::uint64_t position) {
  const std::vector<std::uint32_t> edges = run_edges(keys);
  const auto numbers = keys_.add(keys, std::span(edges).first(edges.size() - 1));
  entries_.resize(keys_.size());
  for (std::size_t run = 0; run < numbers.size(); ++run) {
    extend(numbers[run], {position + edges[run], position + edges[run + 1]});
  }
}

void IndexBuilder::add(std::span<const ColumnView> keys, std::uint64_t position,
                       std::span<const std::uint32_t> rows) {
  const auto numbers = keys_.add(keys, rows);
  entries_.resize(keys_.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    extend(numbers[i], {position + rows[i], position + rows[i] + 1});
  }
}

std::uint64_t IndexBuilder::size_bytes() {
  // Growing containers hold up to twice what they use.
  constexpr std::size_t hashing_and_sorting_bytes = 48;
  std::uint64_t size = row_set_bytes_ + (entries_.size() * sizeof(Entry));
  for (const ColumnView& key : keys_.columns()) {
    const std::size_t values =
        key.type.is_text() ? key.offsets[key.rows] : key.rows * binlog::width_bytes(key.type);
    size += (2 * values) + (key.rows * hashing_and_sorting_bytes);
  }
  return 2 * size;
}

void IndexBuilder::finish(std::size_t part_entries, const std::function<void(Entries)>& take) {
  close_range();
  const std::vector<ColumnView> keys = keys_.columns();
  const std::vector<std::uint32_t> order = sort_rows(keys);
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    ColumnBuffer sets(row_set_column().type);
    ColumnBuffer rows(row_count_column().type);
    ColumnBuffer ranges(range_count_column().type);
    for (; end < std::min(order.size(), first + part_entries) && sets.size_bytes() < part_bytes;
         ++end) {
      const Entry& entry = entries_[order[end]];
      sets.push<std::string_view>(entry.positions.bytes());
      rows.push(entry.rows);
      ranges.push(entry.ranges);
    }
    std::vector<ColumnBuffer> sorted;
    std::vector<ColumnView> views;
    for (const ColumnView& key : keys) {
      sorted.emplace_back(key.type).gather(key, &order[first], end - first);
      views.push_back(sorted.back().view());
    }
    views.insert(views.end(), {sets.view(), rows.view(), ranges.view()});
    take(views);
  }
}

} // namespace tailrace::index
