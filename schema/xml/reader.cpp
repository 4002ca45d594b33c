#include "tailrace/schema/xml/reader.hpp"

#include <algorithm>
#include <charconv>

#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema::xml {

const Attribute* Reader::required(const Element& element, std::string_view name,
                                  std::string_view other_spelling) {
  const Attribute* attribute = element.find(name, other_spelling);
  if (attribute == nullptr) {
    error(element, element.name + " has no " + std::string(name),
          "add " + std::string(name) + "=\"...\"");
  }
  return attribute;
}

const Element* Reader::single(const Element& parent, std::string_view name) {
  const auto found = parent.children_named(name);
  if (found.size() > 1) {
    error(*found[1], "there is a second " + std::string(name), "keep one");
  }
  return found.empty() ? nullptr : found[0];
}

std::optional<std::size_t> Reader::choice(const Attribute* attribute,
                                          const std::vector<std::string>& choices) {
  if (attribute == nullptr) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (same_name(choices[i], trimmed(attribute->value))) {
      return i;
    }
  }
  error(*attribute, attribute->name + " cannot be '" + attribute->value + "'",
        suggest(attribute->value, choices));
  return std::nullopt;
}

std::optional<bool> Reader::flag(const Attribute* attribute) {
  return choice(attribute, {"true", "false"}).transform([](std::size_t i) { return i == 0; });
}

std::optional<std::int64_t> Reader::integer(const Attribute* attribute, std::int64_t min,
                                            std::int64_t max) {
  if (attribute == nullptr) {
    return std::nullopt;
  }
  const std::string_view text = trimmed(attribute->value);
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc{} || end != text.end() || value < min || value > max) {
    error(*attribute, attribute->name + " cannot be '" + attribute->value + "'",
          "use a whole number from " + std::to_string(min) + " to " + std::to_string(max));
    return std::nullopt;
  }
  return value;
}

std::optional<binlog::TimeUnit> Reader::time_unit(const Attribute* attribute) {
  return choice(attribute, {"Nanos", "Micros", "Millis", "Seconds", "Nanoseconds", "Microseconds",
                            "Milliseconds"})
      .transform([](std::size_t i) { return static_cast<binlog::TimeUnit>(i % 4); });
}

std::optional<binlog::Type> Reader::data_type(const Attribute* attribute, binlog::Type like) {
  if (attribute == nullptr) {
    return std::nullopt;
  }
  auto type = find_data_type(attribute->value);
  if (!type) {
    error(*attribute, "'" + attribute->value + "' is not a type that a column can have",
          attribute->value.contains('(')
              ? "a BigDecimal has 1 to 38 digits, and no more than those after the point"
              : suggest(last_part(attribute->value), data_type_names()));
    return std::nullopt;
  }
  if (!type->is_valid()) {
    *type = {type->scalar, type->is_array, like.precision, like.scale};
  }
  if (!type->is_valid()) {
    error(*attribute, "a BigDecimal needs 1 to 38 digits, and no more than those after the point",
          "write, for example, BigDecimal(20,4)");
    return std::nullopt;
  }
  return type;
}

std::optional<std::size_t> Reader::column(const Attribute& attribute, std::string_view name) {
  try {
    return table.column_position(trimmed(name));
  } catch (const Error& failure) {
    if (!contains(broken_columns, name)) {
      error(attribute, failure.cause(), failure.remedy());
    }
    return std::nullopt;
  }
}

std::optional<std::vector<std::size_t>> Reader::key_columns(const Attribute& attribute,
                                                            const std::vector<std::string>& names) {
  std::vector<std::size_t> keys;
  for (const std::string& name : names) {
    const auto position = column(attribute, name);
    if (position && table.columns[*position].type.is_array) {
      error(attribute, "the array " + name + " cannot be a key", "leave it out");
    } else if (position && contains(keys, *position)) {
      error(attribute, name + " is listed twice", "list it once");
    } else if (position) {
      keys.push_back(*position);
    }
  }
  return keys.size() == names.size() ? std::optional(keys) : std::nullopt;
}

std::optional<Expression> Reader::expression(const Attribute& attribute, const Scope& scope) {
  try {
    return parse_expression(attribute.value, scope);
  } catch (const ExpressionError& failure) {
    const std::string_view rest = std::string_view(attribute.value).substr(failure.offset());
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_part));
    if (!contains(broken_columns, name)) {
      problems_.error(document_.place(attribute, failure.offset()),
                      "in " + attribute.name + ": " + failure.cause(), failure.remedy());
    }
    return std::nullopt;
  }
}

} // namespace tailrace::schema::xml
