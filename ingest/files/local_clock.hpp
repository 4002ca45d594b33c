#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tailrace/binlog/day_calendar.hpp"

namespace tailrace::ingest {

/// Which is meant of the two instants that share a local time when the clocks go back.
enum class RepeatedTime : std::uint8_t { refuse, earlier, later };

/// The wall clock of one time zone. Copies are cheap; use each from one thread at a time.
class LocalClock {
public:
  /// Throws when there is no such zone.
  LocalClock(std::string zone, RepeatedTime repeated);

  const std::string& zone() const { return zone_; }
  RepeatedTime repeated() const { return repeated_; }

  /// Local time minus UTC. For a time that the clock skips or repeats, it throws an Error whose
  /// cause is the rest of a sentence about that time.
  std::int32_t offset_seconds(std::int64_t local_seconds) {
    const bool is_known = local_seconds >= known_from_ && local_seconds < known_until_;
    return is_known ? known_offset_ : look_up(local_seconds);
  }

private:
  std::int32_t look_up(std::int64_t local_seconds);

  std::string zone_;
  RepeatedTime repeated_;
  std::shared_ptr<const binlog::DayCalendar> calendar_;
  std::int64_t known_from_ = 0;
  std::int64_t known_until_ = 0;
  std::int32_t known_offset_ = 0;
};

} // namespace tailrace::ingest
