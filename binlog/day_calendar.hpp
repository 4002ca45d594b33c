#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <limits>
#include <string>
#include <vector>

namespace tailrace::binlog {

/// From `utc_seconds` on, local time is UTC plus `offset_seconds`.
struct ZoneTransition {
  std::int64_t utc_seconds;
  std::int32_t offset_seconds;
};

constexpr std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

/// Says which day of a table an instant belongs to. It carries its zone's rules, so the answer
/// does not depend on the host. The default is UTC, with days from midnight.
struct DayCalendar {
  /// Ascending. The first also covers all earlier times. Empty for UTC.
  std::vector<ZoneTransition> transitions;
  /// Day D starts when the local clock reads midnight of D plus this.
  std::int32_t day_start_seconds = 0;

  /// A day, counted from 1970, and UTC seconds around the given one that are all in it.
  struct Span {
    std::int64_t day = 0;
    std::int64_t first_second = 0;
    std::int64_t end_second = 0;
  };

  Span span_of(std::int64_t utc_seconds) const {
    constexpr std::int64_t day_seconds = 86400;
    auto next = std::upper_bound(
        transitions.begin(), transitions.end(), utc_seconds,
        [](std::int64_t time, const ZoneTransition& step) { return time < step.utc_seconds; });
    const bool is_early = next == transitions.begin();
    const std::int64_t offset = transitions.empty() ? 0 : next[is_early ? 0 : -1].offset_seconds;
    const std::int64_t shift = offset - day_start_seconds;
    Span span;
    span.day = floor_divide(utc_seconds + shift, day_seconds);
    span.first_second = (span.day * day_seconds) - shift;
    span.end_second = span.first_second + day_seconds;
    if (!is_early) {
      span.first_second = std::max(span.first_second, next[-1].utc_seconds);
    }
    if (next != transitions.end()) {
      span.end_second = std::min(span.end_second, next->utc_seconds);
    }
    return span;
  }

  /// `YYYY-MM-DD`, the partition value of a day.
  static std::string day_text(std::int64_t day) {
    const std::time_t seconds = day * 86400;
    std::tm fields{};
    ::gmtime_r(&seconds, &fields);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d", &fields)};
  }

  std::string day_of(std::int64_t utc_nanos) const {
    return day_text(span_of(floor_divide(utc_nanos, 1'000'000'000)).day);
  }
};

} // namespace tailrace::binlog
