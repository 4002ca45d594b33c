#pragma once

// Users' text as part of a file name. Producers compile this header, so it is C++17.

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace::io {

inline std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string hex;
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) / 16U];
    hex += digits[static_cast<unsigned char>(byte) % 16U];
  }
  return hex;
}

/// Percent-encodes all but letters, digits, `-` and `_`. The empty text becomes `%`.
inline std::string escape_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '-' || c == '_';
    plain ? name += c : (name += '%') += to_hex({&c, 1});
  }
  return name.empty() ? "%" : name;
}

/// The text that `escape_name` turns into `name`, when there is one.
inline std::optional<std::string> unescape_name(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size() && name != "%"; ++i) {
    auto byte = static_cast<unsigned char>(name[i]);
    if (name[i] == '%' && i + 2 < name.size()) {
      std::from_chars(&name[i + 1], &name[i + 1] + 2, byte, 16);
      i += 2;
    }
    text += static_cast<char>(byte);
  }
  return escape_name(text) == name ? std::optional(text) : std::nullopt;
}

} // namespace tailrace::io
