#pragma once

#include <cstdint>
#include <string>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::query {

/// A table's days and its local clock.
class TableClock {
public:
  explicit TableClock(const schema::Table& table);

  /// Counted from 1970.
  std::int32_t day_of(std::int64_t utc_nanos) const;
  /// Throws an Error for a time that the clock skips or shows twice.
  std::int64_t to_utc(std::int64_t local_nanos) const;

private:
  std::string zone_;
  binlog::DayCalendar calendar_;
};

} // namespace tailrace::query
