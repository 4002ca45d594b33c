#include "tailrace/query/table_time.hpp"

#include <fmt/chrono.h>
#include <set>

#include "tailrace/schema/partition.hpp"

namespace tailrace::query {
namespace {

constexpr std::int64_t second_nanos = 1'000'000'000;
constexpr std::int64_t day_seconds = 86400;

std::int64_t offset_at(const binlog::DayCalendar& calendar, std::int64_t utc_seconds) {
  const auto& steps = calendar.transitions;
  const auto next =
      std::ranges::upper_bound(steps, utc_seconds, {}, &binlog::ZoneTransition::utc_seconds);
  return steps.empty() ? 0 : next[next == steps.begin() ? 0 : -1].offset_seconds;
}

} // namespace

TableClock::TableClock(const schema::Table& table)
    : zone_(table.time_zone), calendar_(schema::day_calendar(table)) {}

std::int32_t TableClock::day_of(std::int64_t utc_nanos) const {
  return static_cast<std::int32_t>(
      calendar_.span_of(binlog::floor_divide(utc_nanos, second_nanos)).day);
}

std::int64_t TableClock::to_utc(std::int64_t local_nanos) const {
  const std::int64_t local = binlog::floor_divide(local_nanos, second_nanos);
  std::set<std::int64_t> offsets;
  for (const std::int64_t near : {local - day_seconds, local + day_seconds}) {
    if (const auto offset = offset_at(calendar_, near);
        offset_at(calendar_, local - offset) == offset) {
      offsets.insert(offset);
    }
  }
  const auto shown = std::chrono::sys_seconds(std::chrono::seconds(local));
  if (offsets.size() != 1) {
    throw Error(fmt::format("{:%F %T} {} in {}", shown,
                            offsets.empty() ? "does not occur" : "occurs twice", zone_),
                "local_time", "write it with its offset from UTC, such as -05:00");
  }
  std::int64_t utc_nanos = 0;
  if (__builtin_sub_overflow(local_nanos, *offsets.begin() * second_nanos, &utc_nanos)) {
    throw Error(fmt::format("{:%F %T} is out of range", shown), "local_time");
  }
  return utc_nanos;
}

} // namespace tailrace::query
