// The Table element and its columns.

#include <algorithm>
#include <ctime>

#include "tailrace/binlog/limits.hpp"
#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema::xml {
namespace {

using binlog::Scalar;
using binlog::Type;

/// Leaves room in a log's file name for a source and a partition.
constexpr std::size_t max_table_name_bytes = 64;
constexpr std::size_t max_column_name_bytes = 200;

std::string read_table_name(Reader& reader, const Element& root, std::string_view which) {
  const Attribute* attribute = reader.required(root, which);
  if (attribute == nullptr) {
    return {};
  }
  std::string plain = attribute->value;
  const auto is_mark = [](char c) { return c == '-' || c == '+' || c == '@'; };
  std::ranges::replace_if(plain, is_mark, '0');
  if (!is_java_identifier(plain)) {
    reader.error(*attribute, "'" + attribute->value + "' cannot be a table's " + attribute->name,
                 "start with a letter, _ or $, and go on with those, digits, -, + or @");
  } else if (io::escape_name(attribute->value).size() > max_table_name_bytes) {
    reader.error(*attribute, "the " + attribute->name + " is past the limit of 64 bytes",
                 "shorten it; a byte other than a letter, digit, - or _ counts as three");
  }
  return attribute->value;
}

bool check_column_name(Reader& reader, const Attribute& name, std::vector<std::string>& taken) {
  const auto same = [&](std::string_view other) { return same_name(other, name.value); };
  const auto earlier = std::ranges::find_if(taken, same);
  if (!is_java_identifier(name.value) || name.value.size() > max_column_name_bytes) {
    reader.error(name, "'" + name.value + "' cannot be a column's name",
                 "use at most 200 letters, digits, _ and $, and do not start with a digit");
  } else if (same("_source") || same("_seq")) {
    reader.error(name, "every table already has the column " + name.value, "choose another name");
  } else if (earlier != taken.end()) {
    reader.error(name, "there is already a column " + *earlier,
                 "choose a name that differs by more than case");
  } else {
    taken.push_back(name.value);
    return true;
  }
  return false;
}

/// A decimal's digits, from `precision` and `scale` or from the codec's arguments.
Type stated_digits(Reader& reader, const Element& element, const Attribute& data_type) {
  const Attribute* precision = element.find("precision");
  const Attribute* scale = element.find("scale");
  const Attribute* arguments = element.find("objectCodecArguments");
  if (const auto type = find_data_type(data_type.value); type && type->is_valid()) {
    if (const Attribute* stray = element.find("precision", "scale")) {
      reader.error(*stray, stray->name + " has no meaning for " + data_type.value,
                   "remove it; the unit of a logged time is its timePrecision");
    }
    return {};
  }
  if (precision == nullptr && arguments != nullptr) {
    auto numbers = split_list(arguments->value);
    numbers.resize(2, "0");
    return find_data_type("BigDecimal(" + numbers[0] + "," + numbers[1] + ")").value_or(Type{});
  }
  return {.precision = static_cast<std::uint8_t>(reader.integer(precision, 1, 38).value_or(0)),
          .scale = static_cast<std::uint8_t>(reader.integer(scale, 0, 38).value_or(0))};
}

void add_partitioning_column(Reader& reader, const Element& element, const Column& column) {
  Table& table = reader.table;
  const Scalar scalar = column.type.scalar;
  if (column.type.is_array ||
      (scalar > Scalar::int64 && scalar != Scalar::string && scalar != Scalar::date)) {
    reader.error(element, "a table cannot be partitioned by a " + binlog::type_name(column.type),
                 "use a String, LocalDate, Boolean or integer column");
  }
  table.partitioning_columns.push_back(
      {column.name, column.type, table.partitioning_columns.size() + table.columns.size()});
}

void read_column(Reader& reader, const Element& element, std::vector<std::string>& taken) {
  const Attribute* name = reader.required(element, "name");
  const Attribute* data_type = reader.required(element, "dataType");
  const auto type = data_type == nullptr
                        ? std::nullopt
                        : reader.data_type(data_type, stated_digits(reader, element, *data_type));
  const auto role =
      reader.choice(element.find("columnType"), {"Normal", "Grouping", "Partitioning"});
  const auto symbols = reader.choice(element.find("symbolTable"), {"None", "ColumnLocation"});
  if (name == nullptr || !check_column_name(reader, *name, taken)) {
    return;
  }
  if (!type) {
    reader.broken_columns.push_back(name->value);
    return;
  }
  const Column column{static_cast<ColumnId>(reader.table.columns.size() + 1), name->value, *type,
                      role == 1U, symbols != 0U};
  if (role == 2U) {
    add_partitioning_column(reader, element, column);
    return;
  }
  if (column.is_grouping && type->is_array) {
    reader.error(element, "rows cannot be grouped by an array", "make it a Normal column");
  }
  const Attribute* renamed_from = element.find("renamedFrom");
  reader.table.columns.push_back(column);
  reader.declarations.columns.push_back(
      {reader.place(element), renamed_from == nullptr ? "" : renamed_from->value});
}

void check_storage(Reader& reader, const Element& root) {
  const Attribute* attribute = root.find("storageType");
  const auto storage =
      reader.choice(attribute, {"NestedPartitionedOnDisk", "SplayedOnDisk", "Extended"});
  const bool is_partitioned = !reader.table.partitioning_columns.empty();
  if (storage == 0U && !is_partitioned && reader.error_count() == 0) {
    reader.error(*attribute, "a partitioned table needs a partitioning column",
                 R"(give a column columnType="Partitioning", or use storageType="SplayedOnDisk")");
  } else if (storage == 1U && is_partitioned) {
    reader.error(*attribute, "a splayed table has no partitioning column",
                 "use storageType=\"NestedPartitionedOnDisk\"");
  }
  reader.choice(root.find("defaultMergeFormat"), {"Parquet", "DeephavenV1"});
  if (const Element* extended = reader.single(root, "ExtendedStorage")) {
    reader.choice(reader.required(*extended, "type"), {"coreplus:hive", "parquet:kv"});
  }
}

void read_time_column(Reader& reader, const Element& root) {
  Table& table = reader.table;
  const auto is_time = [&](std::size_t i) {
    return table.columns[i].type == Type{Scalar::timestamp};
  };
  if (const Attribute* named = root.find("timeColumn")) {
    table.time_column = reader.column(*named, named->value);
    if (table.time_column && !is_time(*table.time_column)) {
      reader.error(*named, named->value + " is not a DateTime", "name a DateTime column");
    }
    return;
  }
  for (std::size_t i = 0; i < table.columns.size() && !table.partitioning_columns.empty(); ++i) {
    if (is_time(i) && (!table.time_column || same_name(table.columns[i].name, "Timestamp"))) {
      table.time_column = i;
    }
  }
}

void read_day_start(Reader& reader, const Attribute& attribute) {
  const std::string text(trimmed(attribute.value));
  std::tm fields{};
  const char* end = ::strptime(text.c_str(), text.size() > 6 ? "%T" : "%R", &fields);
  if (end == nullptr || *end != '\0') {
    reader.error(attribute, "dayStart cannot be '" + text + "'", "write a time such as 17:00");
  }
  reader.table.day_start_seconds = (fields.tm_hour * 3600) + (fields.tm_min * 60) + fields.tm_sec;
}

} // namespace

void read_table(Reader& reader, const Element& root) {
  Table& table = reader.table;
  reader.declarations.place = reader.place(root);
  table.name = {read_table_name(reader, root, "namespace"), read_table_name(reader, root, "name")};

  const auto columns = root.children_named("Column");
  std::vector<std::string> taken;
  for (std::size_t i = 0; i < std::min(columns.size(), binlog::max_columns); ++i) {
    read_column(reader, *columns[i], taken);
  }
  if (columns.size() > binlog::max_columns) {
    reader.error(*columns[binlog::max_columns], "a table is limited to 4096 columns");
  } else if (columns.size() == table.partitioning_columns.size()) {
    reader.error(root, "the table has no column to store",
                 R"(add one, such as <Column name="Price" dataType="double"/>)");
  }
  check_storage(reader, root);
  read_time_column(reader, root);
  if (const Attribute* zone = root.find("timeZone")) {
    table.time_zone = trimmed(zone->value);
  }
  if (const Attribute* day_start = root.find("dayStart")) {
    read_day_start(reader, *day_start);
  }
}

} // namespace tailrace::schema::xml
