#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "tailrace/schema/expression/expression.hpp"

namespace tailrace::schema {

struct Token {
  enum class Kind : std::uint8_t { name, number, quoted, symbol, end };

  Kind kind = Kind::end;
  /// Points into the expression's text.
  std::string_view text;
  std::size_t offset = 0;
};

/// The last token is the end. Throws an ExpressionError.
std::vector<Token> tokenize(std::string_view text);

/// The value of a number or a quoted string or char. Throws an Error.
Expression number_literal(std::string_view text, bool is_negative);
Expression quoted_literal(std::string_view text);

} // namespace tailrace::schema
