#pragma once

// `[[expect]]` in tailrace.toml: which sources must be sending rows, and when.

#include <bitset>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::daemon {

class ConfigSection;

/// On the clock of a table's zone. A stretch that passes midnight belongs to the day it opens on.
struct Hours {
  struct Stretch {
    std::chrono::seconds opens{};
    /// At or before `opens`, it is on the next day.
    std::chrono::seconds closes{};
  };

  std::vector<Stretch> stretches{Stretch{}};
  /// From Sunday.
  std::bitset<7> weekdays = 0x7F;
  /// As `YYYY-MM-DD`.
  std::set<std::string> holidays;

  /// Since when they have been open without a break, looking back no further than `lookback`.
  /// Nothing when they are closed.
  std::optional<std::chrono::sys_seconds> open_since(const std::chrono::time_zone& zone,
                                                     std::chrono::sys_seconds now,
                                                     std::chrono::seconds lookback) const;
};

struct Expectation {
  /// As the user typed it.
  std::string table;
  /// When empty, any source of the table will do.
  std::vector<std::string> sources;
  Hours hours;
  std::chrono::milliseconds max_silence = std::chrono::minutes(5);
};

Expectation read_expectation(ConfigSection section);

/// `HH:MM` or `HH:MM:SS`, as the time since midnight. `24:00` is 0.
std::optional<std::chrono::seconds> parse_time_of_day(std::string_view text);

} // namespace tailrace::daemon
