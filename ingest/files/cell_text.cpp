#include "tailrace/ingest/files/cell_text.hpp"

#include <charconv>
#include <fmt/format.h>

#include "tailrace/io/error.hpp"
#include "tailrace/schema/expression/text.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

std::optional<std::uint16_t> hex_after(std::string_view text, std::string_view prefix,
                                       std::size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) {
    return std::nullopt;
  }
  std::uint16_t value = 0;
  const char* first = text.data() + prefix.size();
  const bool is_whole = std::from_chars(first, first + digits, value, 16).ptr == first + digits;
  return is_whole ? std::optional(value) : std::nullopt;
}

struct Unquoted {
  std::string value;
  std::string_view rest;
};

/// Reads a string with the escapes of JSON, in double or single quotes.
Unquoted unquote(std::string_view text) {
  const char quote = text.front();
  std::string value;
  for (text.remove_prefix(1); !text.starts_with(quote);) {
    if (text.size() < 2) {
      throw Error("has an element whose quote is never closed");
    }
    if (const auto unit = hex_after(text, "\\u", 4)) {
      const auto low = hex_after(text.substr(6), "\\u", 4);
      const bool is_pair = low && *unit >> 10U == 0x36 && *low >> 10U == 0x37;
      value +=
          character_text(is_pair ? 0x10000 + ((*unit & 0x3FFU) << 10U) + (*low & 0x3FFU) : *unit);
      text.remove_prefix(is_pair ? 12 : 6);
    } else if (text.front() == '\\') {
      const std::size_t control = std::string_view("bfnrt").find(text[1]);
      value += control == std::string_view::npos ? text[1] : "\b\f\n\r\t"[control];
      text.remove_prefix(2);
    } else {
      value += text.front();
      text.remove_prefix(1);
    }
  }
  return {std::move(value), text.substr(1)};
}

} // namespace

bool is_utf8(std::string_view bytes) { return ops::is_utf8(bytes); }

std::string character_text(std::uint32_t code_point) {
  std::string text;
  ops::append_utf8(text, code_point);
  return text;
}

std::uint16_t read_character(std::string_view text) {
  const ops::CodePoint point = ops::first_code_point(text);
  if (!point.is_valid || point.value > 0xFFFF || point.size_bytes != text.size()) {
    throw Error("is not one character up to U+FFFF");
  }
  return static_cast<std::uint16_t>(point.value);
}

std::string unescape_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto escaped = hex_after(text, "\\x", 2);
    bytes += escaped ? static_cast<char>(*escaped) : text.front();
    text.remove_prefix(escaped ? 4 : 1);
  }
  return bytes;
}

std::vector<std::optional<std::string>> split_array(std::string_view text,
                                                    std::string_view delimiter) {
  if (text.starts_with('[') || text.starts_with('{')) {
    if (!text.ends_with(text.front() == '[' ? ']' : '}')) {
      throw Error("opens a bracket that it does not close");
    }
    text = text.substr(1, text.size() - 2);
  }
  std::vector<std::optional<std::string>> elements;
  for (bool has_more = !trimmed(text).empty(); has_more;) {
    text = trimmed(text);
    const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
    auto [value, rest] = is_quoted ? unquote(text) : Unquoted{{}, text};
    const std::size_t end = rest.find(delimiter);
    const std::string_view bare = trimmed(rest.substr(0, end));
    if (is_quoted && !bare.empty()) {
      throw Error("has text after the closing quote of an element");
    }
    if (!is_quoted && (bare.empty() || schema::same_name(bare, "null"))) {
      elements.emplace_back();
    } else {
      elements.emplace_back(value.append(bare));
    }
    has_more = end != std::string_view::npos;
    text = has_more ? rest.substr(end + delimiter.size()) : "";
  }
  return elements;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t most_bytes = 60;
  return fmt::format("{:?}{}", text.substr(0, most_bytes), text.size() > most_bytes ? "..." : "");
}

} // namespace tailrace::ingest
