#include "tailrace/schema/time_zones.hpp"

#include <chrono>

namespace tailrace::schema {

std::vector<std::string> zone_names() {
  std::vector<std::string> names;
  for (const auto& zone : std::chrono::get_tzdb().zones) {
    names.emplace_back(zone.name());
  }
  for (const auto& link : std::chrono::get_tzdb().links) {
    names.emplace_back(link.name());
  }
  return names;
}

std::vector<binlog::ZoneTransition> zone_transitions(const std::string& name) {
  using namespace std::chrono;
  const time_zone* zone = locate_zone(name);
  std::vector<binlog::ZoneTransition> transitions;
  sys_seconds time = floor<seconds>(sys_time<nanoseconds>::min());
  while (time < floor<seconds>(sys_time<nanoseconds>::max())) {
    const sys_info rule = zone->get_info(time);
    const auto offset = static_cast<std::int32_t>(rule.offset.count());
    if (transitions.empty() || transitions.back().offset_seconds != offset) {
      transitions.push_back({time.time_since_epoch().count(), offset});
    }
    time = std::max(rule.end, time + 1s);
  }
  return transitions;
}

} // namespace tailrace::schema
