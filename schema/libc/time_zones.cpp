// Stands in for schema/time_zones.cpp when the generator is built alone, since GCC 12's <chrono>
// has no time zones. It sets TZ, so only a program with one thread may link it.

#include "tailrace/schema/time_zones.hpp"

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <ranges>
#include <sstream>
#include <stdexcept>

#include "tailrace/io/error.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

/// No zone has changed its offset twice within this time.
constexpr std::int64_t step_seconds = std::int64_t{2} * 86400;

std::int32_t offset_at(std::time_t time) {
  std::tm fields{};
  ::localtime_r(&time, &fields);
  return static_cast<std::int32_t>(fields.tm_gmtoff);
}

std::string zone_folder() {
  const char* folder = std::getenv("TZDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

} // namespace

std::vector<std::string> zone_names() {
  const std::string path = zone_folder() + "/tzdata.zi";
  std::ifstream list(path);
  if (!list) {
    throw Error("cannot read the list of time zones", path, "install the tzdata package");
  }
  // Its lines are "Z NAME ..." for a zone, and "L TARGET NAME" for a link.
  std::vector<std::string> names;
  for (std::string line; std::getline(list, line);) {
    std::string kind;
    std::string first;
    std::string second;
    std::istringstream(line) >> kind >> first >> second;
    if (kind == "Z" || kind == "L") {
      names.push_back(kind == "Z" ? first : second);
    }
  }
  return names;
}

std::vector<binlog::ZoneTransition> zone_transitions(const std::string& name) {
  using namespace std::chrono;
  // The C library takes a zone that it cannot find for UTC.
  if (!contains(zone_names(), name) || !std::ifstream(zone_folder() + "/" + name)) {
    throw std::runtime_error("cannot find the time zone " + name + " in " + zone_folder());
  }
  ::setenv("TZ", (":" + zone_folder() + "/" + name).c_str(), 1);
  ::tzset();
  const std::int64_t end = floor<seconds>(nanoseconds::max()).count();
  std::int64_t time = floor<seconds>(nanoseconds::min()).count();
  std::vector<binlog::ZoneTransition> transitions = {{time, offset_at(time)}};
  for (; time < end; time += step_seconds) {
    const auto is_unchanged = [&](std::int64_t at) {
      return offset_at(at) == transitions.back().offset_seconds;
    };
    const std::int64_t next = std::min(time + step_seconds, end);
    if (!is_unchanged(next)) {
      const auto span = std::views::iota(time, next + 1);
      const std::int64_t change = *std::ranges::partition_point(span, is_unchanged);
      transitions.push_back({change, offset_at(change)});
    }
  }
  return transitions;
}

} // namespace tailrace::schema
