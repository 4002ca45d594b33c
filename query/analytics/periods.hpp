#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "tailrace/schema/table.hpp"

namespace tailrace::query {

/// Cuts time into minutes, hours, days, months or years of a table's zone. Days start at its
/// `dayStart`. Times are seconds since 1970 UTC.
class Periods {
public:
  /// `unit` is MINUTE, HOUR, DAY, MONTH or YEAR, in any case. Throws an Error for another.
  Periods(const schema::Table& table, std::string_view unit);

  struct Period {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  Period containing(std::int64_t time) const;
  /// The start of the period that comes `count` before the one containing the time.
  std::int64_t start_before(std::int64_t time, std::int64_t count) const;

private:
  enum class Unit : std::uint8_t { minute, hour, day, month, year };

  /// When the period starts that is `count` after the one with this day.
  std::int64_t start_after(std::chrono::local_days day, std::int64_t count) const;
  std::chrono::local_days day_of(std::int64_t time) const;

  Unit unit_ = Unit::day;
  const std::chrono::time_zone* zone_;
  std::chrono::seconds day_start_;
};

} // namespace tailrace::query
