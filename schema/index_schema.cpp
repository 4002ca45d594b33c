#include "tailrace/schema/index_schema.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/parse.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema {
namespace {

constexpr std::string_view index_suffix = "Index";
constexpr std::string_view state_class =
    "com.illumon.iris.db.tables.dataimport.logtailer.ImportStatePartitionIndex";

std::vector<Column> index_columns(const Table& base) {
  std::vector<Column> columns = {{.name = "InternalPartition", .type = {binlog::Scalar::string}}};
  for (const std::size_t key : base.partition_index()->keys) {
    columns.push_back(base.columns[key]);
  }
  return columns;
}

std::string index_xml(const Table& base) {
  std::string text =
      fmt::format("<Table namespace=\"{}\" name=\"{}\" storageType=\"{}\">\n", base.name.name_space,
                  index_table_name(base.name).name,
                  base.partitioning_columns.empty() ? "SplayedOnDisk" : "NestedPartitionedOnDisk");
  for (const PartitioningColumn& column : base.partitioning_columns) {
    text += fmt::format("  <Column name=\"{}\" dataType=\"{}\" columnType=\"Partitioning\" />\n",
                        column.name, type_name(column.type));
  }
  for (const Column& column : index_columns(base)) {
    text += fmt::format("  <Column name=\"{}\" dataType=\"{}\" />\n", column.name,
                        type_name(column.type));
  }
  return text + "</Table>\n";
}

Table parse_or_throw(const SchemaFile& file) {
  Problems problems;
  auto table = parse_schema(file, problems);
  problems.throw_errors();
  return std::move(*table);
}

/// In one step, through a symbolic link, and keeping the file's permissions.
void save(const SchemaFile& file) {
  const io::Path path = std::filesystem::weakly_canonical(std::filesystem::absolute(file.path));
  const auto before = std::filesystem::status(path);
  io::replace_file(io::real_file_system(), path, file.text);
  if (exists(before)) {
    std::filesystem::permissions(path, before.permissions());
  }
}

/// The element that declares the newest listener, or else the table.
const xml::Element& newest_listener(xml::Reader& reader, const xml::Element& root) {
  const xml::Element* newest = &root;
  std::optional<std::int32_t> highest;
  for (const xml::Element& element : root.children) {
    if (const auto number = format_number(reader, element);
        number > highest && element.name != "Logger") {
      highest = number;
      newest = &element;
    }
  }
  return *newest;
}

/// The `stateUpdateCall` of each partition index, in the order of the text.
std::vector<const xml::Attribute*> index_calls(const xml::Element& element) {
  const xml::Attribute* type = element.find("importStateType");
  if (element.name == "ImportState" && type != nullptr &&
      same_name(trimmed(last_part(type->value)), last_part(state_class))) {
    return {element.find("stateUpdateCall")};
  }
  std::vector<const xml::Attribute*> calls;
  for (const xml::Element& child : element.children) {
    append(calls, index_calls(child));
  }
  return calls;
}

/// Where an attribute's closing quote is.
std::size_t value_end(const std::string& text, const xml::Attribute& attribute) {
  return text.find(text[attribute.value_offset - 1], attribute.value_offset);
}

std::string indent_at(const std::string& text, std::size_t offset) {
  const std::size_t start = text.find_last_of("\r\n", offset) + 1;
  return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

/// Makes `child` the first child of `parent`, on a line of its own.
void insert_child(std::string& text, const xml::Element& root, const xml::Element& parent,
                  const std::string& child) {
  const std::string line_end = text.contains("\r\n") ? "\r\n" : "\n";
  const std::string outer = indent_at(text, parent.offset);
  const std::string inner = parent.children.empty()
                                ? outer + indent_at(text, root.children[0].offset)
                                : indent_at(text, parent.children[0].offset);
  const std::size_t close = text.find(
      '>', parent.attributes.empty() ? parent.offset : value_end(text, parent.attributes.back()));
  if (text[close - 1] == '/') {
    const std::size_t start = text.find_last_not_of(' ', close - 2) + 1;
    text.replace(start, close + 1 - start,
                 ">" + line_end + inner + child + line_end + outer + "</" + parent.name + ">");
  } else {
    text.insert(close + 1, line_end + inner + child);
  }
}

} // namespace

binlog::TableName index_table_name(const binlog::TableName& base) {
  return {base.name_space, base.name + std::string(index_suffix)};
}

std::optional<binlog::TableName> base_table_name(const binlog::TableName& index) {
  if (!index.name.ends_with(index_suffix)) {
    return std::nullopt;
  }
  return binlog::TableName{index.name_space,
                           index.name.substr(0, index.name.size() - index_suffix.size())};
}

void check_index_schema(const Table& base, const Table& index, const Place& place,
                        Problems& problems) {
  const auto report = [&](const std::string& difference) {
    problems.error(place,
                   index.name.text() + " is the partition index of " + base.name.text() + ", but " +
                       difference,
                   "deploy the two together; `tailrace schema add-index` writes both");
  };
  if (describe_partitioning(base) != describe_partitioning(index)) {
    report("it is not partitioned by " + describe_partitioning(base));
  }
  const auto wanted = index_columns(base);
  for (const Column& column : wanted) {
    const auto position = index.find_column(column.name);
    if (!position || index.columns[*position].type != column.type) {
      report("it has no column " + describe({column.name, column.type}));
    }
  }
  for (const Column& column : index.columns) {
    if (std::ranges::none_of(wanted,
                             [&](const Column& key) { return same_name(key.name, column.name); })) {
      report("its column " + column.name + " is not a key");
    }
  }
}

std::vector<std::string> add_partition_index(const std::string& path,
                                             const std::vector<std::string>& columns) {
  const SchemaFile base = read_schema_file(path);
  const Table before = parse_or_throw(base);
  std::string keys;
  for (const std::string& list : columns) {
    for (const std::string& name : split_list(list)) {
      keys += (keys.empty() ? "" : ",") + before.columns[before.column_position(name)].name;
    }
  }
  const std::string call = "newRow(" + keys + ")";

  Problems problems;
  const xml::Document document(base, problems);
  const xml::Element& root = *document.root();
  xml::Reader reader(document, problems);
  std::string text = document.text();
  auto calls = index_calls(root);
  if (calls.empty()) {
    insert_child(text, root, newest_listener(reader, root),
                 fmt::format(R"(<ImportState importStateType="{}" stateUpdateCall="{}" />)",
                             state_class, call));
  }
  for (; !calls.empty(); calls.pop_back()) {
    const std::size_t start = calls.back()->value_offset;
    text.replace(start, value_end(text, *calls.back()) - start, call);
  }

  const SchemaFile changed{base.path, document.encode(text)};
  const Table after = parse_or_throw(changed);
  const SchemaFile index{std::filesystem::path(base.path).replace_filename(
                             index_table_name(after.name).text() + ".schema"),
                         index_xml(after)};
  parse_or_throw(index);
  if (std::filesystem::exists(index.path) &&
      !parse_or_throw(read_schema_file(index.path)).find_column("InternalPartition")) {
    throw Error("this is the schema of a table that is not an index", index.path,
                "rename that table: the partition index needs its name");
  }
  save(index);
  save(changed);
  return {changed.path, index.path};
}

} // namespace tailrace::schema
