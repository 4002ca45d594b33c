#include "tailrace/query/analytics/periods.hpp"

#include <algorithm>
#include <array>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {

namespace chrono = std::chrono;

Periods::Periods(const schema::Table& table, std::string_view unit)
    : zone_(chrono::locate_zone(table.time_zone)), day_start_(table.day_start_seconds) {
  constexpr std::array<std::string_view, 5> names{"MINUTE", "HOUR", "DAY", "MONTH", "YEAR"};
  const auto found =
      std::ranges::find_if(names, [&](auto name) { return schema::same_name(name, unit); });
  if (found == names.end()) {
    throw Error("'" + std::string(unit) + "' is no period", "incremental",
                "use MINUTE, HOUR, DAY, MONTH or YEAR");
  }
  unit_ = static_cast<Unit>(found - names.begin());
}

chrono::local_days Periods::day_of(std::int64_t time) const {
  return chrono::floor<chrono::days>(zone_->to_local(chrono::sys_seconds(chrono::seconds(time))) -
                                     day_start_);
}

std::int64_t Periods::start_after(chrono::local_days day, std::int64_t count) const {
  const chrono::year_month_day date(day);
  if (unit_ == Unit::day) {
    day += chrono::days(count);
  } else if (unit_ == Unit::month) {
    day = chrono::local_days((date.year() / date.month() + chrono::months(count)) / 1);
  } else {
    day = chrono::local_days((date.year() + chrono::years(count)) / 1 / 1);
  }
  return zone_->to_sys(day + day_start_, chrono::choose::earliest).time_since_epoch().count();
}

Periods::Period Periods::containing(std::int64_t time) const {
  if (unit_ >= Unit::day) {
    const chrono::local_days day = day_of(time);
    // When the clock goes back over the start of a day, that day has begun all the same.
    const std::int64_t ahead = start_after(day, 1) <= time ? 1 : 0;
    return {start_after(day, ahead), start_after(day, ahead + 1)};
  }
  // An hour that the clock shows twice is two periods.
  const std::int64_t length = unit_ == Unit::minute ? 60 : 3600;
  const chrono::sys_info rule = zone_->get_info(chrono::sys_seconds(chrono::seconds(time)));
  const std::int64_t start =
      (binlog::floor_divide(time + rule.offset.count(), length) * length) - rule.offset.count();
  return {std::max<std::int64_t>(start, rule.begin.time_since_epoch().count()),
          std::min<std::int64_t>(start + length, rule.end.time_since_epoch().count())};
}

std::int64_t Periods::start_before(std::int64_t time, std::int64_t count) const {
  // Each reaches past the first time that a column can hold, and keeps the calendar in range.
  constexpr std::array<std::int64_t, 5> most{320'000'000, 5'300'000, 220'000, 7200, 600};
  count = std::min(count, most.at(static_cast<std::size_t>(unit_)));
  const std::int64_t start = containing(time).start;
  if (unit_ >= Unit::day) {
    return start_after(day_of(start), -count);
  }
  return containing(start - (count * (unit_ == Unit::minute ? 60 : 3600))).start;
}

} // namespace tailrace::query
