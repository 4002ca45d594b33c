#include "tailrace/query/table_fields.hpp"

#include "tailrace/index/data_index.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/storage/history/manifest.hpp"

namespace tailrace::query {

Shape table_shape(const schema::Table& table) {
  Shape shape;
  for (const schema::Column& column : table.columns) {
    shape.shown.push_back(shape.fields.size());
    shape.fields.push_back({column.name, column.type});
  }
  for (const schema::PartitioningColumn& column : table.partitioning_columns) {
    const auto place = static_cast<std::ptrdiff_t>(std::min(column.position, shape.shown.size()));
    shape.shown.insert(shape.shown.begin() + place, shape.fields.size());
    shape.fields.push_back({column.name, column.type});
  }
  for (const schema::Column* column : {&storage::source_column(), &storage::seq_column()}) {
    shape.hidden.push_back(shape.fields.size());
    shape.fields.push_back({column->name, column->type});
  }
  shape.fields.push_back({index::row_count_column().name, index::row_count_column().type});
  return shape;
}

std::vector<Field> key_fields(const schema::Table& table, const std::vector<std::string>& names) {
  if (names.empty()) {
    throw Error("no key column is named", table.name.text());
  }
  std::vector<Field> fields;
  for (const std::string& name : names) {
    Field field = source_field(table);
    if (const auto position = table.find_partitioning_column(name)) {
      field = partition_field(table, *position);
    } else if (!schema::same_name(name, storage::source_column().name)) {
      field = table.column_position(name);
    }
    if (field < table.columns.size() && table.columns[field].type.is_array) {
      throw Error(name + " is an array, which cannot be a key", table.name.text());
    }
    if (std::ranges::contains(fields, field)) {
      throw Error("the key " + name + " is named twice", table.name.text());
    }
    fields.push_back(field);
  }
  return fields;
}

} // namespace tailrace::query
