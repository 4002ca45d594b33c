#pragma once

// Dates and times as people spell them. Each function throws an Error whose cause is the rest of a
// sentence about the text, such as "is not a date".

#include <cstdint>
#include <optional>
#include <string_view>

namespace tailrace::ingest {

inline constexpr std::int64_t nanos_per_second = 1'000'000'000;
inline constexpr std::int64_t seconds_per_day = 86'400;

/// For dates in numbers whose year comes last. When unknown, one with two readings is refused.
enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

struct WrittenTime {
  std::int64_t day = 0;   ///< since 1970
  std::int64_t nanos = 0; ///< since midnight
  std::optional<std::int32_t> offset_seconds;
  /// A zone named in place of an offset. It may point into the text.
  std::string_view zone;
};

/// A date, perhaps with a time of day and an offset or zone.
WrittenTime read_date_time(std::string_view text, DateOrder order);

/// Nanoseconds since midnight.
std::int64_t read_time_of_day(std::string_view text);

} // namespace tailrace::ingest
