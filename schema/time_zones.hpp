#pragma once

// The IANA time-zone database.

#include <string>
#include <vector>

#include "tailrace/binlog/day_calendar.hpp"

namespace tailrace::schema {

/// Every zone and link.
std::vector<std::string> zone_names();

/// Each change of a zone's offset in the range of a DateTime, after the offset at its start.
/// Throws std::runtime_error when there is no such zone.
std::vector<binlog::ZoneTransition> zone_transitions(const std::string& name);

} // namespace tailrace::schema
