#include <algorithm>

#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema::xml {
namespace {

/// The column's name and type.
std::optional<ImportColumn> find_target(Reader& reader, const Attribute& name) {
  const Table& table = reader.table;
  if (const auto position = table.find_partitioning_column(name.value)) {
    const PartitioningColumn& column = table.partitioning_columns[*position];
    return ImportColumn{.name = column.name, .source_type = column.type};
  }
  return reader.column(name, name.value).transform([&](std::size_t i) {
    return ImportColumn{.name = table.columns[i].name, .source_type = table.columns[i].type};
  });
}

void read_formula(Reader& reader, const Element& element, const Attribute& formula,
                  ImportColumn& column) {
  const binlog::Type wanted = column.source_type;
  if (!column.is_constant) {
    column.source_type = reader.data_type(element.find("sourceType"), wanted).value_or(wanted);
  }
  const Expression cell = make_variable(0, column.source_type);
  auto value = reader.expression(
      formula, {Host::evaluator, {{column.name, cell}, {column.source_name, cell}}});
  if (value) {
    value = reader.typed(formula, [&] { return assign(std::move(*value), wanted); });
  }
  if (value) {
    column.formula = std::make_shared<const Expression>(std::move(*value));
  }
}

std::optional<ImportColumn> read_import_column(Reader& reader, const Element& element) {
  const Attribute* name = reader.required(element, "name");
  auto column = name == nullptr ? std::nullopt : find_target(reader, *name);
  if (!column) {
    return std::nullopt;
  }
  const Attribute* source_name = element.find("sourceName");
  const Attribute* source_type = element.find("sourceType");
  column->source_name = source_name == nullptr ? column->name : source_name->value;
  column->is_constant = source_type != nullptr && same_name(source_type->value, "CONSTANT");
  if (const Attribute* fallback = element.find("default")) {
    column->default_text = fallback->value;
  }
  if (const Attribute* formula = element.find("formula")) {
    read_formula(reader, element, *formula, *column);
  }
  if (const Attribute* transform = element.find("transform")) {
    reader.error(*transform, "a transform is a Java class, which cannot run here",
                 "use a formula, or remove it");
  }
  return column;
}

} // namespace

void read_import_sources(Reader& reader, const Element& root) {
  for (const Element* element : root.children_named("ImportSource")) {
    const auto type =
        reader.choice(reader.required(*element, "type"), {"CSV", "JSON", "JDBC", "XML"});
    if (type > 1U) {
      reader.warning(*element, "only CSV and JSON sources are read, so this one has no effect");
      continue;
    }
    ImportSource source{.type = type == 1U ? "JSON" : "CSV"};
    if (const Attribute* name = element->find("name")) {
      source.name = name->value;
    }
    if (const Attribute* delimiter = element->find("arrayDelimiter")) {
      source.array_delimiter = delimiter->value;
      if (delimiter->value.empty()) {
        reader.error(*delimiter, "arrayDelimiter is empty", "leave it out for a comma");
      }
    }
    if (reader.integer(element->find("maxError"), 0, INT64_MAX) > 0) {
      reader.warning(*element, "maxError has no effect: one bad cell fails an import");
    }
    for (const Element* child : element->children_named("ImportColumn")) {
      auto column = read_import_column(reader, *child);
      if (column && contains(source.columns, column->name, &ImportColumn::name)) {
        reader.error(*child, column->name + " is listed twice", "list it once");
      } else if (column) {
        source.columns.push_back(std::move(*column));
      }
    }
    reader.declarations.import_sources.push_back(std::move(source));
  }
}

} // namespace tailrace::schema::xml
