#pragma once

// Pieces of generated C++. Text from a schema reaches the code only through these, as an escaped
// literal or a checked identifier.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "tailrace/schema/expression/expression.hpp"

namespace tailrace::codegen {

/// In quotes. It never holds `//`.
std::string string_literal(std::string_view text);

/// Such as `Scalar::int32, true`, to go in the braces of a binlog::Type.
std::string type_fields(binlog::Type type);
/// The type in which the operations hold one value.
std::string value_type(binlog::Type type);
/// The parameter type for one value, or for an element of an array, such as `arg::Int`.
std::string argument_type(binlog::Type type);

/// Writes the expressions of one function. Each value is a `std::optional`.
class ExpressionWriter {
public:
  /// Gives the code that reads a variable.
  using VariableCode = std::function<std::string(const schema::Expression&)>;

  ExpressionWriter(schema::Host host, VariableCode variable)
      : host_(host), variable_(std::move(variable)) {}

  std::string code(const schema::Expression& node);
  /// The statements that must come before the code written so far, each after `indent`.
  std::string locals(std::string_view indent) const;

private:
  std::string object_code(const schema::Expression& node);
  std::string lazy_code(const schema::Expression& node);

  schema::Host host_;
  VariableCode variable_;
  std::size_t conditions_ = 0;
};

} // namespace tailrace::codegen
