#include "tailrace/codegen/cpp_text.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace tailrace::codegen {
namespace {

using binlog::Scalar;
using schema::Expression;
using Kind = Expression::Kind;

struct ScalarNames {
  std::string_view enumerator;
  std::string_view value;
  std::string_view argument;
};

const ScalarNames& names_of(Scalar scalar) {
  static constexpr std::array<ScalarNames, 14> names = {{
      {"boolean", "bool", "Boolean"},
      {"int8", "std::int8_t", "Byte"},
      {"int16", "std::int16_t", "Short"},
      {"int32", "std::int32_t", "Int"},
      {"int64", "std::int64_t", "Long"},
      {"float32", "float", "Float"},
      {"float64", "double", "Double"},
      {"character", "std::uint16_t", "Char"},
      {"string", "std::string_view", "String"},
      {"bytes", "std::string_view", "Bytes"},
      {"timestamp", "std::int64_t", "DateTime"},
      {"date", "std::int32_t", "LocalDate"},
      {"time", "std::int64_t", "LocalTime"},
      {"decimal", "ops::Int128", "BigDecimal"},
  }};
  return names.at(static_cast<std::size_t>(scalar) - 1);
}

std::string_view operator_name(ops::Operator op) {
  static constexpr std::array<std::string_view, 20> names = {"add",         "subtract",
                                                             "multiply",    "divide",
                                                             "remainder",   "floor_divide",
                                                             "min",         "max",
                                                             "bit_and",     "bit_or",
                                                             "bit_xor",     "shift_left",
                                                             "shift_right", "shift_right_unsigned",
                                                             "equal",       "not_equal",
                                                             "less",        "less_equal",
                                                             "greater",     "greater_equal"};
  return names.at(static_cast<std::size_t>(op));
}

/// The literal as a plain C++ value.
std::string bare_literal(const Expression& node) {
  if (node.type.is_text()) {
    return string_literal(node.text);
  }
  if (node.is(Scalar::float32) || node.is(Scalar::float64)) {
    const std::string limits = "std::numeric_limits<" + value_type(node.type) + ">::";
    return std::isnan(node.real) ? limits + "quiet_NaN()"
           : std::isinf(node.real)
               ? (node.real < 0 ? "-" : "") + limits + "infinity()"
               : fmt::format("{:#}{}", node.real, node.is(Scalar::float32) ? "F" : "");
  }
  if (node.is(Scalar::boolean)) {
    return node.integer != 0 ? "true" : "false";
  }
  return node.integer == INT64_MIN ? "INT64_MIN" : std::to_string(node.integer);
}

std::string literal(const Expression& node) {
  const std::string size = node.type.is_text() ? ", " + std::to_string(node.text.size()) : "";
  return fmt::format("std::optional({}{{{}{}}})", value_type(node.type), bare_literal(node), size);
}

} // namespace

std::string string_literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && !std::string_view("\"\\?/").contains(c);
    quoted += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + "\"";
}

std::string type_fields(binlog::Type type) {
  const std::string scalar = fmt::format("Scalar::{}", names_of(type.scalar).enumerator);
  return type.precision > 0
             ? fmt::format("{}, {}, {}, {}", scalar, type.is_array, type.precision, type.scale)
         : type.is_array ? scalar + ", true"
                         : scalar;
}

std::string value_type(binlog::Type type) {
  return std::string(type.is_array ? "ColumnView" : names_of(type.scalar).value);
}

std::string argument_type(binlog::Type type) {
  const std::string name = fmt::format("arg::{}", names_of(type.scalar).argument);
  return type.precision > 0 ? fmt::format("{}<{}, {}>", name, type.precision, type.scale) : name;
}

std::string ExpressionWriter::locals(std::string_view indent) const {
  std::string text;
  for (std::size_t i = 0; i < conditions_; ++i) {
    text += fmt::format("{}std::optional<bool> condition{};\n", indent, i);
  }
  return text;
}

std::string ExpressionWriter::code(const Expression& node) {
  // The operands, with an application's values as numbers.
  const auto all = [&] {
    std::string list;
    for (const Expression& operand : node.operands) {
      const std::string text = code(operand);
      list +=
          (list.empty() ? "" : ", ") + (operand.is_foreign() ? "arg::number(" + text + ")" : text);
    }
    return list;
  };
  switch (node.kind) {
  case Kind::null:
    return node.type.is_array && host_ == schema::Host::logger
               ? "std::nullopt"
               : "std::optional<" + value_type(node.type) + ">()";
  case Kind::literal:
    return literal(node);
  case Kind::variable:
    return variable_(node);
  case Kind::arithmetic:
    return fmt::format("ops::arithmetic(ops::Operator::{}, {})", operator_name(node.op), all());
  case Kind::compare:
    return fmt::format("ops::compare(ops::Operator::{}, {})", operator_name(node.op), all());
  case Kind::logic:
  case Kind::choose:
    return lazy_code(node);
  case Kind::is_null:
    return fmt::format("std::optional({}({}))",
                       host_ == schema::Host::logger ? "arg::is_absent" : "!",
                       code(node.operands[0]));
  case Kind::absolute:
    return "ops::absolute(" + all() + ")";
  case Kind::convert:
    return !node.operands[0].is_foreign() &&
                   value_type(node.operands[0].type) == value_type(node.type)
               ? all()
               : fmt::format("ops::convert<{}>({})", value_type(node.type), all());
  case Kind::to_time:
    return node.integer == 1 ? all() : fmt::format("ops::to_time({}, {})", all(), node.integer);
  case Kind::rescale:
    return fmt::format("ops::rescale({}, {}, {}, {})", all(), node.integer, node.type.precision,
                       node.type.scale);
  case Kind::decimal_to_double:
    return fmt::format("ops::decimal_to_double({}, {})", all(), node.operands[0].type.scale);
  case Kind::concat:
    return "ops::view(ops::concat(" + all() + "))";
  case Kind::to_text:
    return fmt::format("ops::view({}({}))",
                       node.operands[0].is_foreign() ? "arg::text" : "ops::to_text",
                       code(node.operands[0]));
  case Kind::hash_code:
    return "ops::hash_code(" + all() + ")";
  case Kind::length:
    return "ops::length(" + all() + ")";
  case Kind::element:
    return fmt::format("ops::element<{}>({})", value_type(node.type), all());
  case Kind::decode_array:
    return fmt::format("view(decode_array<{}>({{{}}}, {}))", value_type(node.type.element()),
                       type_fields(node.type.element()), all());
  default:
    return object_code(node);
  }
}

/// Evaluates the first operand once, and the others only when they decide the result.
std::string ExpressionWriter::lazy_code(const Expression& node) {
  const std::string name = "condition" + std::to_string(conditions_++);
  const std::string first = code(node.operands[0]);
  const std::string second = code(node.operands[1]);
  if (node.kind == Kind::logic) {
    return fmt::format("(({0} = {1}) == {2} ? {0} : ops::finish_logic({2}, {0}, {3}))", name, first,
                       node.integer != 0, second);
  }
  return fmt::format("(({0} = {1}) ? (*{0} ? {2} : {3}) : std::nullopt)", name, first, second,
                     code(node.operands[2]));
}

std::string ExpressionWriter::object_code(const Expression& node) {
  TAILRACE_ASSERT(node.kind >= Kind::member);
  const std::string object = code(node.operands[0]);
  std::string arguments;
  for (std::size_t i = 1; i < node.operands.size(); ++i) {
    const Expression& argument = node.operands[i];
    const bool is_bare = node.kind == Kind::call && argument.kind == Kind::literal;
    arguments += (i == 1 ? "" : ", ") + (is_bare ? bare_literal(argument) : code(argument));
  }
  switch (node.kind) {
  case Kind::member:
  case Kind::call:
    return fmt::format(
        "arg::member({}, [&](const auto& object) -> decltype(auto) {{ return {}; }})", object,
        node.kind == Kind::call ? "object." + node.text + "(" + arguments + ")"
                                : "arg::field(object." + node.text + ")");
  case Kind::subscript:
    return fmt::format("arg::subscript({}, {})", object, arguments);
  case Kind::size:
    return fmt::format("arg::size({})", object);
  case Kind::adopt_count:
    return fmt::format("arg::count({}, {})", object, node.integer);
  default:
    return node.type.is_array ? object
                              : fmt::format("{}::from({})", argument_type(node.type), object);
  }
}

} // namespace tailrace::codegen
