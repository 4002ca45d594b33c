#pragma once

// The parts of a cell's text: blanks, characters, escaped bytes and array elements. Failures are
// Errors whose cause is the rest of a sentence about the text.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::ingest {

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) {
    text.remove_prefix(1);
  }
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) {
    text.remove_suffix(1);
  }
  return text;
}

bool is_utf8(std::string_view bytes);
/// A surrogate becomes U+FFFD.
std::string character_text(std::uint32_t code_point);
/// The one UTF-16 code unit that the text consists of.
std::uint16_t read_character(std::string_view text);

/// `\xHH` stands for one byte, and any other byte for itself, as in DuckDB.
std::string unescape_bytes(std::string_view text);

/// The elements of `[1, 2]`, `{1,2}` or `1,2`, without their quotes. An unquoted element that is
/// empty or `null` is nothing.
std::vector<std::optional<std::string>> split_array(std::string_view text,
                                                    std::string_view delimiter);

/// The text in quotes, shortened and safe to print, for a message.
std::string in_quotes(std::string_view text);

} // namespace tailrace::ingest
