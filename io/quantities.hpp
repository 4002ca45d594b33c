#pragma once

// Sizes and durations as people write them in options and settings.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tailrace::io {

/// A number and its unit: `B`, `kB` to `TB` in thousands, or `KiB` to `TiB` (or `K` to `T`) in
/// 1024s.
std::optional<std::uint64_t> parse_size_bytes(std::string_view text);

/// A number and its unit: `ms`, `s`, `m` or `min`, `h`, `d` or `w`.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

} // namespace tailrace::io
