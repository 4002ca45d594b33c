#include "tailrace/daemon/expectation.hpp"

#include <array>
#include <ctime>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/binlog/location.hpp"
#include "tailrace/daemon/runtime/config_section.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::daemon {
namespace {

using namespace std::chrono;

std::optional<std::tm> parse_calendar(std::string_view text, const char* format) {
  const std::string copy(text);
  std::tm fields{};
  const char* end = ::strptime(copy.c_str(), format, &fields);
  return end == copy.c_str() + copy.size() ? std::optional(fields) : std::nullopt;
}

/// The two ends of `A-B`; or `A` twice.
std::optional<std::array<std::string_view, 2>> split_range(std::string_view text) {
  const std::vector<std::string_view> parts = binlog::split(text, '-');
  return parts.size() <= 2 ? std::optional(std::array{parts.front(), parts.back()}) : std::nullopt;
}

std::optional<Hours::Stretch> parse_stretch(std::string_view text) {
  const auto ends = text.contains('-') ? split_range(text) : std::nullopt;
  const auto opens = ends ? parse_time_of_day(ends->front()) : std::nullopt;
  const auto closes = ends ? parse_time_of_day(ends->back()) : std::nullopt;
  return opens && closes ? std::optional(Hours::Stretch{*opens, *closes}) : std::nullopt;
}

std::optional<std::bitset<7>> parse_weekdays(std::string_view text) {
  const auto ends = split_range(text);
  const auto first = ends ? parse_calendar(ends->front(), " %a ") : std::nullopt;
  const auto last = ends ? parse_calendar(ends->back(), " %a ") : std::nullopt;
  if (!first || !last) {
    return std::nullopt;
  }
  std::bitset<7> chosen;
  for (int day = first->tm_wday; !chosen.test(last->tm_wday); day = (day + 1) % 7) {
    chosen.set(day);
  }
  return chosen;
}

Hours read_hours(ConfigSection section) {
  Hours hours;
  if (const auto stretches = section.texts("hours")) {
    hours.stretches.clear();
    for (const std::string& text : *stretches) {
      if (const auto stretch = parse_stretch(text)) {
        hours.stretches.push_back(*stretch);
      }
    }
    if (stretches->empty() || hours.stretches.size() != stretches->size()) {
      section.refuse("hours", "write them as \"09:30-16:00\", or a list of such");
    }
  }
  if (const auto ranges = section.texts("days")) {
    hours.weekdays.reset();
    bool is_sound = !ranges->empty();
    for (const std::string& text : *ranges) {
      const auto weekdays = parse_weekdays(text);
      is_sound = is_sound && weekdays;
      hours.weekdays |= weekdays.value_or(0);
    }
    if (!is_sound) {
      section.refuse("days", R"(write them as "Mon-Fri", or a list such as ["Sun", "Tue-Thu"])");
    }
  }
  for (const std::string& text : section.texts("holidays").value_or(std::vector<std::string>{})) {
    hours.holidays.insert(text);
    if (!schema::parse_day(text)) {
      section.refuse("holidays", text + " is not a date written YYYY-MM-DD");
    }
  }
  return hours;
}

} // namespace

std::optional<seconds> parse_time_of_day(std::string_view text) {
  const bool has_seconds = std::ranges::count(text, ':') == 2;
  const auto fields =
      parse_calendar(text == "24:00" ? "00:00" : text, has_seconds ? " %H:%M:%S " : " %H:%M ");
  return fields.transform([](const std::tm& time) {
    return hours(time.tm_hour) + minutes(time.tm_min) + seconds(time.tm_sec);
  });
}

std::optional<sys_seconds> Hours::open_since(const time_zone& zone, sys_seconds now,
                                             seconds lookback) const {
  // The earliest opening of any stretch that holds the instant.
  const auto opening_around = [&](sys_seconds instant) {
    std::optional<sys_seconds> earliest;
    const local_days today = floor<days>(zone.to_local(instant));
    for (const local_days day : {today - days(1), today}) {
      if (!weekdays.test(weekday(day).c_encoding()) ||
          holidays.contains(binlog::DayCalendar::day_text(day.time_since_epoch().count()))) {
        continue;
      }
      for (const Stretch& stretch : stretches) {
        const days later(stretch.closes <= stretch.opens ? 1 : 0);
        const sys_seconds opens = zone.to_sys(day + stretch.opens, choose::earliest);
        const sys_seconds closes = zone.to_sys(day + later + stretch.closes, choose::earliest);
        if (opens <= instant && instant < closes) {
          earliest = std::min(earliest.value_or(opens), opens);
        }
      }
    }
    return earliest;
  };
  std::optional<sys_seconds> since = opening_around(now);
  while (since && now - *since <= lookback) {
    const auto earlier = opening_around(*since - seconds(1));
    if (!earlier) {
      break;
    }
    since = earlier;
  }
  return since;
}

Expectation read_expectation(ConfigSection section) {
  Expectation expectation{.table = section.text("table").value_or("")};
  if (!expectation.table.contains('.')) {
    section.refuse("table", "name the table, as \"Namespace.Table\"");
  }
  expectation.sources = section.texts("sources").value_or(expectation.sources);
  expectation.hours = read_hours(section);
  expectation.max_silence =
      section.duration("max_silence", "100ms", "366d").value_or(expectation.max_silence);
  return expectation;
}

} // namespace tailrace::daemon
