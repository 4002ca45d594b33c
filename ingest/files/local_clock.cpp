#include "tailrace/ingest/files/local_clock.hpp"

#include <optional>

#include "tailrace/ingest/files/time_text.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::ingest {

LocalClock::LocalClock(std::string zone, RepeatedTime repeated)
    : zone_(std::move(zone)), repeated_(repeated) {
  binlog::DayCalendar calendar = schema::day_calendar({.time_zone = zone_});
  // With an entry at each end of time, every instant lies between two.
  constexpr std::int64_t far_seconds = std::int64_t{1} << 62U;
  if (calendar.transitions.empty()) {
    calendar.transitions.emplace_back();
  }
  calendar.transitions.front().utc_seconds = -far_seconds;
  calendar.transitions.push_back({.utc_seconds = far_seconds, .offset_seconds = 0});
  calendar_ = std::make_shared<binlog::DayCalendar>(std::move(calendar));
}

std::int32_t LocalClock::look_up(std::int64_t local_seconds) {
  // No offset reaches a day, so only the periods within one of this time can hold it.
  const auto first =
      std::ranges::upper_bound(calendar_->transitions, local_seconds - seconds_per_day, {},
                               &binlog::ZoneTransition::utc_seconds) -
      1;
  known_from_ = first[0].utc_seconds + seconds_per_day;
  known_until_ = first[1].utc_seconds - seconds_per_day;
  known_offset_ = first->offset_seconds;
  std::optional<std::int32_t> found;
  for (auto period = first; period->utc_seconds <= local_seconds + seconds_per_day; ++period) {
    const std::int64_t utc_seconds = local_seconds - period->offset_seconds;
    if (utc_seconds < period[0].utc_seconds || utc_seconds >= period[1].utc_seconds) {
      continue;
    }
    if (found && repeated_ == RepeatedTime::refuse) {
      throw Error("occurs twice in " + zone_ + ", where the clocks go back then", "",
                  "pass --repeated-time earlier or --repeated-time later, or write the offset");
    }
    if (!found || repeated_ == RepeatedTime::later) {
      found = period->offset_seconds;
    }
  }
  if (!found) {
    throw Error("does not occur in " + zone_ + ", where the clocks go forward then", "",
                "if the times are of another zone, pass --time-zone");
  }
  return *found;
}

} // namespace tailrace::ingest
