// MergeAttributes, Partitions and Validator: what merge and verify need.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema::xml {
namespace {

using binlog::Scalar;
using Kind = ValidationRule::Kind;

constexpr std::int64_t max_writable_partitions = 256;

void read_sort(Reader& reader, const Attribute& attribute) {
  std::vector<std::string> names;
  std::vector<bool> is_descending;
  for (const std::string& item : split_list(attribute.value)) {
    const std::size_t space = std::min(item.find(' '), item.size());
    Attribute direction = attribute;
    direction.value = item.substr(space);
    names.push_back(item.substr(0, space));
    is_descending.push_back(space < item.size() &&
                            reader.choice(&direction, {"asc", "desc"}) == 1U);
  }
  const auto keys = reader.key_columns(attribute, names);
  for (std::size_t i = 0; keys && i < keys->size(); ++i) {
    reader.declarations.merge_settings.sort.push_back({(*keys)[i], is_descending[i]});
  }
}

Scope key_formula_scope(const Table& table, std::uint32_t writable_partitions) {
  Scope scope;
  const auto add_variable = [&](const std::string& name, binlog::Type type) {
    scope.names.emplace_back(name, make_variable(scope.names.size(), type));
  };
  for (const Column& column : table.columns) {
    add_variable(column.name, column.type);
  }
  for (const PartitioningColumn& column : table.partitioning_columns) {
    add_variable(column.name, column.type);
  }
  add_variable("__DAY_OF_YEAR__", {Scalar::int32});
  scope.names.emplace_back("__NS_TN__", make_text(table.name.text()));
  scope.names.emplace_back("__NUM_WRITABLE_PARTITIONS__", make_integer(writable_partitions));
  scope.names.emplace_back("__WRITABLE_PARTITIONS__",
                           make_node(Expression::Kind::writable_partitions, {Scalar::int64, true},
                                     {}, writable_partitions));
  return scope;
}

bool has_bare_partitions(const Expression& expression) {
  return expression.kind == Expression::Kind::writable_partitions ||
         std::ranges::any_of(expression.operands, has_bare_partitions);
}

void read_key_formula(Reader& reader, const Attribute* attribute) {
  KeyFormula& formula = reader.declarations.key_formula;
  const std::string_view text = attribute == nullptr ? "" : trimmed(attribute->value);
  if (text.empty() || text.starts_with("${") || text.starts_with("__PARTITION_")) {
    const auto built_in =
        reader.choice(text.empty() ? nullptr : attribute,
                      {"${autobalance_single}", "${autobalance_by_first_grouping_column}",
                       "${autobalance_by_all_grouping_columns}", "__PARTITION_AUTOBALANCE_SINGLE__",
                       "__PARTITION_AUTOBALANCE_BY_FIRST_GROUPING_COLUMN__",
                       "__PARTITION_AUTOBALANCE_BY_ALL_GROUPING_COLUMNS__"});
    formula.hashed_columns = reader.table.grouping_columns();
    if (const std::size_t kept = built_in.value_or(1) % 3; kept < 2) {
      formula.hashed_columns.resize(std::min(kept, formula.hashed_columns.size()));
    }
    return;
  }
  const auto count = reader.declarations.merge_settings.writable_partitions;
  auto value = reader.expression(*attribute, key_formula_scope(reader.table, count));
  if (value && (!is_integer(*value) || has_bare_partitions(*value))) {
    reader.error(*attribute, "keyFormula must pick a writable partition",
                 "write __WRITABLE_PARTITIONS__[number], or give just the number");
  } else if (value) {
    formula.expression = assign(std::move(*value), {Scalar::int64});
  }
}

long double read_bound(Reader& reader, const Attribute* attribute, long double otherwise) {
  if (attribute != nullptr) {
    const std::string_view text = trimmed(attribute->value);
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), otherwise);
    if (failure != std::errc{} || end != text.end()) {
      reader.error(*attribute, attribute->name + " cannot be '" + attribute->value + "'",
                   "use a number");
    }
  }
  return otherwise;
}

std::optional<ValidationRule> read_rule(Reader& reader, const Element& element) {
  ValidationRule rule{.name = element.name};
  const std::string_view name = element.name;
  if (name == "assertAllValuesBetween" || name == "assertSize" ||
      name == "assertExpectedTableSize") {
    rule.kind = name.ends_with("Size") ? Kind::size : Kind::between;
    rule.min = read_bound(reader, element.find("min", "minValue"), rule.min);
    rule.max = read_bound(reader, element.find("max", "maxValue"), rule.max);
    rule.skips_nan = reader.flag(element.find("removeNaN")).value_or(false);
    rule.skips_infinity = reader.flag(element.find("removeInf")).value_or(false);
    if (!(rule.min <= rule.max) || (std::isinf(rule.min) && std::isinf(rule.max))) {
      reader.error(element, "the rule has no range", "give a min, a max or both, in that order");
    }
  } else if (name == "assertAscending" || name == "assertStrictlyAscending" ||
             name == "assertDescending" || name == "assertStrictlyDescending") {
    rule.kind = name.ends_with("Ascending") ? Kind::ascending : Kind::descending;
    rule.is_strict = name.contains("Strictly");
    rule.group_by = reader.table.grouping_columns();
    if (const Attribute* groups = element.find("groupBy", "groupByColumns")) {
      const auto keys = reader.key_columns(*groups, split_list(groups->value));
      append(rule.group_by, keys.value_or(std::vector<std::size_t>()));
    }
  } else if (name != "assertNotNull") {
    return std::nullopt;
  }
  return rule;
}

/// One copy of the rule for each column that it names.
void add_column_rules(Reader& reader, const Element& element, ValidationRule rule) {
  const Attribute* names = reader.required(element, "column", "columns");
  for (const std::string& name : split_list(names == nullptr ? "" : names->value)) {
    const auto column = reader.column(*names, name);
    if (!column) {
      continue;
    }
    const binlog::Type type = reader.table.columns[*column].type;
    const Expression value = make_variable(0, type);
    if (rule.kind == Kind::between ? !is_number(value) && !value.is(Scalar::decimal)
                                   : rule.kind != Kind::not_null && type.is_array) {
      reader.error(*names, rule.name + " does not work on a " + binlog::type_name(type));
    }
    rule.column = *column;
    auto& rules = reader.declarations.validation_rules;
    rules.push_back(rule);
    if (reader.flag(element.find("removeNull")) == false) {
      rules.push_back({Kind::not_null, rule.name, *column});
    }
  }
}

} // namespace

void read_merge_settings(Reader& reader, const Element& root) {
  MergeSettings& settings = reader.declarations.merge_settings;
  for (const Element* element : root.children_named("MergeAttributes")) {
    reader.choice(element->find("format"), {"Parquet", "DeephavenV1"});
    if (const auto codec = reader.choice(element->find("codec"),
                                         {"ZSTD", "SNAPPY", "GZIP", "LZ4", "UNCOMPRESSED"})) {
      settings.codec = static_cast<Codec>(*codec);
    }
    settings.writable_partitions = static_cast<std::uint32_t>(
        reader.integer(element->find("writablePartitions"), 1, max_writable_partitions)
            .value_or(settings.writable_partitions));
    settings.has_utc_flag = reader.flag(element->find("utcFlag")).value_or(settings.has_utc_flag);
    if (const Attribute* sort = element->find("sort")) {
      read_sort(reader, *sort);
    }
  }
  const Element* partitions = reader.single(root, "Partitions");
  read_key_formula(reader, partitions == nullptr ? nullptr : partitions->find("keyFormula"));
}

void read_validator(Reader& reader, const Element& root) {
  for (const Element* validator : root.children_named("Validator")) {
    for (const Element& element : validator->children) {
      if (const auto rule = read_rule(reader, element); rule && rule->kind == Kind::size) {
        reader.declarations.validation_rules.push_back(*rule);
      } else if (rule) {
        add_column_rules(reader, element, *rule);
      }
    }
  }
}

} // namespace tailrace::schema::xml
