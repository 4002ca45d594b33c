#include "tailrace/schema/table.hpp"

#include "tailrace/schema/names.hpp"

namespace tailrace::schema {
namespace {

template <class Item, class Predicate>
std::optional<std::size_t> position_of(const std::vector<Item>& items, Predicate matches) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (matches(items[i])) {
      return i;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<std::size_t> Table::find_column(std::string_view column_name) const {
  return position_of(columns, [&](const Column& c) { return same_name(c.name, column_name); });
}

std::optional<std::size_t> Table::find_column(ColumnId id) const {
  return position_of(columns, [&](const Column& column) { return column.id == id; });
}

std::size_t Table::column_position(std::string_view column_name) const {
  if (const auto position = find_column(column_name)) {
    return *position;
  }
  if (find_partitioning_column(column_name)) {
    throw Error(std::string(column_name) + " is a partitioning column", name.text(),
                "leave it out: it has one value in each partition");
  }
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) {
    names.push_back(column.name);
  }
  throw Error("there is no column " + std::string(column_name), name.text(),
              suggest(column_name, names));
}

std::optional<std::size_t> Table::find_partitioning_column(std::string_view column_name) const {
  return position_of(partitioning_columns,
                     [&](const PartitioningColumn& c) { return same_name(c.name, column_name); });
}

std::vector<std::size_t> Table::grouping_columns() const {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].is_grouping) {
      positions.push_back(i);
    }
  }
  return positions;
}

const ImportState* Table::partition_index() const {
  const auto position = position_of(import_states, [](const ImportState& state) {
    return state.kind == ImportStateKind::partition_index;
  });
  return position ? &import_states[*position] : nullptr;
}

} // namespace tailrace::schema
