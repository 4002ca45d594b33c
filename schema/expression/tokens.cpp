#include "tailrace/schema/expression/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "tailrace/schema/expression/text.hpp"
#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hexadecimal(std::string_view number) { return same_name(number.substr(0, 2), "0x"); }

std::size_t number_size(std::string_view rest) {
  std::size_t size = 1;
  const auto is_exponent_sign = [&] {
    return (rest[size] == '+' || rest[size] == '-') && same_name(rest.substr(size - 1, 1), "e") &&
           !is_hexadecimal(rest);
  };
  while (size < rest.size() &&
         (is_name_part(rest[size]) || rest[size] == '.' || is_exponent_sign())) {
    ++size;
  }
  return size;
}

std::size_t quoted_size(std::string_view rest) {
  for (std::size_t i = 1; i < rest.size(); i += rest[i] == '\\' ? 2 : 1) {
    if (rest[i] == rest[0]) {
      return i + 1;
    }
  }
  throw Error("the quote is never closed");
}

Token first_token(std::string_view rest) {
  constexpr std::array<std::string_view, 9> long_symbols = {
      ">>>", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {Token::Kind::number, rest.substr(0, number_size(rest))};
  }
  if (is_name_part(rest[0])) {
    return {Token::Kind::name, {rest.begin(), std::ranges::find_if_not(rest, is_name_part)}};
  }
  if (std::string_view("\"'`").contains(rest[0])) {
    return {Token::Kind::quoted, rest.substr(0, quoted_size(rest))};
  }
  for (const std::string_view symbol : long_symbols) {
    if (rest.starts_with(symbol)) {
      return {Token::Kind::symbol, rest.substr(0, symbol.size())};
    }
  }
  if (!std::string_view("+-*/%&|^~!<>?:.,()[]").contains(rest[0]) || rest.starts_with("++") ||
      rest.starts_with("--")) {
    throw Error("an expression cannot contain " + std::string(1, rest[0]) + " here", "",
                "it gives one value, without statements or assignments");
  }
  return {Token::Kind::symbol, rest.substr(0, 1)};
}

template <class T, class... Base> T read_number(std::string_view digits, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error != std::errc{} || end != digits.end()) {
    throw Error(std::string(digits) + (error == std::errc::result_out_of_range
                                           ? " is out of range"
                                           : " is not a number"));
  }
  return value;
}

/// Takes the escape that follows a backslash.
std::uint32_t take_escape(std::string_view& rest) {
  constexpr std::string_view letters = "btnfr0\"'`\\";
  constexpr std::string_view meanings{"\b\t\n\f\r\0\"'`\\", letters.size()};
  const char letter = rest[0];
  rest.remove_prefix(1);
  if (letter == 'u' && rest.size() >= 4) {
    return read_number<std::uint16_t>(std::exchange(rest, rest.substr(4)).substr(0, 4), 16);
  }
  if (!letters.contains(letter) || (letter == '0' && !rest.empty() && is_digit(rest[0]))) {
    throw Error("unknown escape in a string", "", R"(write \\ for a backslash, or \u0041)");
  }
  return static_cast<unsigned char>(meanings[letters.find(letter)]);
}

} // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::size_t offset = 0;
  while ((offset = text.find_first_not_of(" \t\r\n", offset)) != std::string_view::npos) {
    try {
      tokens.push_back(first_token(text.substr(offset)));
    } catch (const Error& error) {
      throw ExpressionError(error, offset);
    }
    tokens.back().offset = offset;
    offset += tokens.back().text.size();
  }
  tokens.push_back({Token::Kind::end, "", text.size()});
  return tokens;
}

Expression number_literal(std::string_view text, bool is_negative) {
  std::string digits(text);
  std::erase(digits, '_');
  const bool is_hex = is_hexadecimal(digits);
  const auto take_suffix = [&](std::string_view suffix) {
    const bool has_it = same_name(digits.substr(digits.size() - 1), suffix);
    digits.resize(digits.size() - (has_it ? 1 : 0));
    return has_it;
  };
  const double sign = is_negative ? -1 : 1;
  if (!is_hex && take_suffix("f")) {
    return make_real(sign * read_number<float>(digits), Scalar::float32);
  }
  if (!is_hex && (take_suffix("d") || digits.find_first_of(".eE") != std::string::npos)) {
    return make_real(sign * read_number<double>(digits), Scalar::float64);
  }
  const bool is_long = take_suffix("l");
  if (is_hex) { // a pattern of bits, as in Java
    auto bits = read_number<std::uint64_t>(digits.substr(2), 16);
    const bool is_wide = is_long || bits > UINT32_MAX;
    bits = is_negative ? 0 - bits : bits;
    return is_wide ? make_integer(static_cast<std::int64_t>(bits), Scalar::int64)
                   : make_integer(static_cast<std::int32_t>(bits));
  }
  const auto value =
      read_number<std::int64_t>((is_negative ? "-" : "") + digits, digits[0] == '0' ? 8 : 10);
  return make_integer(value, is_long || !std::in_range<std::int32_t>(value) ? Scalar::int64
                                                                            : Scalar::int32);
}

Expression quoted_literal(std::string_view text) {
  std::vector<std::uint32_t> points;
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    const ops::CodePoint point = ops::first_code_point(rest);
    rest.remove_prefix(point.size_bytes);
    const std::uint32_t next = point.value == '\\' ? take_escape(rest) : point.value;
    if (!points.empty() && points.back() >> 10U == 0x36 &&
        next >> 10U == 0x37) { // a surrogate pair
      points.back() = ((points.back() - 0xD7C0) << 10U) + (next & 0x3FFU);
    } else {
      points.push_back(next);
    }
  }
  if (text[0] == '\'') {
    if (points.size() != 1 || points[0] > 0xFFFF) {
      throw Error("a char is one character", "", "put a String in &quot; or in backticks");
    }
    return make_integer(points[0], Scalar::character);
  }
  std::string value;
  for (const std::uint32_t point : points) {
    ops::append_utf8(value, point);
  }
  return make_text(std::move(value));
}

} // namespace tailrace::schema
