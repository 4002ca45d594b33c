#include "tailrace/io/quantities.hpp"

#include <strings.h>

#include <charconv>
#include <initializer_list>
#include <utility>

namespace tailrace::io {
namespace {

/// Far beyond any real size or duration, and safe to add to a time.
constexpr double max_quantity = 1e15;

std::optional<std::uint64_t>
parse_quantity(std::string_view text,
               std::initializer_list<std::pair<std::string_view, double>> units) {
  double number = 0;
  const auto parsed =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  std::string_view unit(parsed.ptr, text.data() + text.size());
  unit.remove_prefix(unit.starts_with(' ') ? 1 : 0);
  for (const auto& [name, factor] : units) {
    if (parsed.ec == std::errc{} && unit.size() == name.size() &&
        ::strncasecmp(unit.data(), name.data(), name.size()) == 0 && number >= 0 &&
        number * factor <= max_quantity) {
      return static_cast<std::uint64_t>(number * factor);
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<std::uint64_t> parse_size_bytes(std::string_view text) {
  return parse_quantity(text, {{"B", 1},
                               {"kB", 1e3},
                               {"MB", 1e6},
                               {"GB", 1e9},
                               {"TB", 1e12},
                               {"KiB", 0x1p10},
                               {"MiB", 0x1p20},
                               {"GiB", 0x1p30},
                               {"TiB", 0x1p40},
                               {"K", 0x1p10},
                               {"M", 0x1p20},
                               {"G", 0x1p30},
                               {"T", 0x1p40}});
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  return parse_quantity(text, {{"ms", 1},
                               {"s", 1e3},
                               {"m", 60e3},
                               {"min", 60e3},
                               {"h", 3600e3},
                               {"d", 86400e3},
                               {"w", 7 * 86400e3}})
      .transform([](std::uint64_t count) { return std::chrono::milliseconds(count); });
}

} // namespace tailrace::io
