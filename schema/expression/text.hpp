#pragma once

// The expression language's operations on text, with Java's results. Generated code calls these,
// so it is C++17.

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "tailrace/schema/expression/operations.hpp"

namespace tailrace::ops {

struct CodePoint {
  /// U+FFFD when the bytes are not UTF-8.
  std::uint32_t value = 0xFFFD;
  std::size_t size_bytes = 1;
  bool is_valid = false;
};

/// The first character of text that is not empty.
inline CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) {
    return {lead, 1, true};
  }
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  std::uint32_t value = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (i == text.size() || (static_cast<unsigned char>(text[i]) & 0xC0U) != 0x80) {
      return {};
    }
    value = (value << 6U) | (static_cast<unsigned char>(text[i]) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> least = {0x80, 0x800, 0x10000};
  const bool is_valid = lead >= 0xC0 && lead < 0xF8 && value >= least[size - 2] &&
                        value <= 0x10FFFF && (value < 0xD800 || value > 0xDFFF);
  return is_valid ? CodePoint{value, size, true} : CodePoint{};
}

template <class Visitor> void for_each_code_point(std::string_view text, Visitor visitor) {
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    visitor(point);
    text.remove_prefix(point.size_bytes);
  }
}

inline bool is_utf8(std::string_view text) {
  bool is_valid = true;
  for_each_code_point(text, [&](CodePoint point) { is_valid = is_valid && point.is_valid; });
  return is_valid;
}

/// Half a surrogate pair becomes U+FFFD.
inline void append_utf8(std::string& text, std::uint32_t point) {
  point = point >= 0xD800 && point <= 0xDFFF ? 0xFFFD : point;
  const unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | (point >> (6 * more)));
  for (unsigned left = more; left > 0; --left) {
    text += static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
  }
}

/// Calls `visitor` with each UTF-16 code unit, which is what Java's strings count and hash.
template <class Visitor> void for_each_unit(std::string_view text, Visitor visitor) {
  for_each_code_point(text, [&](CodePoint point) {
    if (point.value > 0xFFFF) {
      visitor(0xD7C0 + (point.value >> 10U));
    }
    visitor(point.value > 0xFFFF ? 0xDC00 + (point.value & 0x3FFU) : point.value);
  });
}

/// Made text as an operand. It lasts as long as the statement that made it.
inline optional<std::string_view> view(const optional<std::string>& text) {
  return text ? optional<std::string_view>(*text) : std::nullopt;
}

inline optional<std::string> concat(optional<std::string_view> a, optional<std::string_view> b) {
  return a && b ? optional(std::string(*a).append(*b)) : std::nullopt;
}

inline optional<std::int32_t> length(optional<std::string_view> text) {
  std::int32_t units = 0;
  for_each_unit(text.value_or(""), [&](std::uint32_t) { ++units; });
  return text ? optional(units) : std::nullopt;
}

/// The shortest digits that read back the same: `1.0`, `0.001`, `1.0E7`.
template <class T> std::string real_text(T value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  }
  const T size = std::fabs(value);
  const bool is_plain = size == 0 || (size >= static_cast<T>(1e-3) && size < static_cast<T>(1e7));
  std::array<char, 48> buffer{};
  std::to_chars(buffer.data(), &buffer.back(), value,
                is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  const std::string_view text = buffer.data();
  std::string digits(text.substr(0, text.find('e')));
  const std::size_t exponent = digits.size() + 1;
  digits += digits.find('.') == std::string::npos ? ".0" : "";
  return is_plain ? digits : digits + "E" + std::to_string(std::stoi(&buffer[exponent]));
}

/// A `std::uint16_t` is a char.
template <class T> optional<std::string> to_text(optional<T> value) {
  if (!value) {
    return std::nullopt;
  }
  if constexpr (std::is_same_v<T, bool>) {
    return *value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    std::string text;
    append_utf8(text, *value);
    return text;
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(*value);
  } else {
    return real_text(*value);
  }
}

template <class T> optional<std::int32_t> hash_code(optional<T> value) {
  if (!value) {
    return std::nullopt;
  }
  if constexpr (binlog::is_text_v<T>) {
    std::uint32_t hash = 0;
    for_each_unit(*value, [&](std::uint32_t unit) { hash = (31 * hash) + unit; });
    return static_cast<std::int32_t>(hash);
  } else if constexpr (std::is_same_v<T, bool>) {
    return *value ? 1231 : 1237;
  } else if constexpr (std::is_floating_point_v<T>) {
    const T real = std::isnan(*value) ? std::numeric_limits<T>::quiet_NaN() : *value;
    using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
    return hash_code(optional(io::load<Bits>(&real)));
  } else {
    const auto bits = static_cast<std::uint64_t>(+*value);
    return static_cast<std::int32_t>(sizeof(T) == 8 ? bits ^ (bits >> 32U) : bits);
  }
}

} // namespace tailrace::ops
