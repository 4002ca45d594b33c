#pragma once

// How the ingesting process tells `status`, in any other, what holds a location up.

#include <cstdint>
#include <optional>
#include <string_view>

#include "tailrace/ingest/log_catalog.hpp"
#include "tailrace/ingest/requests.hpp"

namespace tailrace::ingest {

/// Held by the ingesting process while it cannot write some location's obstacle down. A lock needs
/// no space on the disk, so even a full one does not look healthy.
inline constexpr std::string_view unrecorded_trouble_lock = "unrecorded-trouble";

struct RecordedObstacle {
  Obstacle obstacle;
  std::int64_t since_nanos = 0;
};

/// Writes the location's obstacle, or removes the record when there is none.
void record_obstacle(const io::Root& root, const binlog::Location& location,
                     const std::optional<Obstacle>& obstacle);
std::optional<RecordedObstacle> read_obstacle(const io::Root& root,
                                              const binlog::Location& location);

/// A failure as an obstacle. One that the system caused is tried again without being asked.
Obstacle obstacle_from(const binlog::Location& location, const std::exception& failure);
Obstacle obstacle_from(const binlog::Location& location, const UnreadableLog& log);

inline auto fields_of(Obstacle& it) {
  return std::tie(it.location, it.is_stuck, it.cause, it.remedy);
}
inline auto fields_of(RecordedObstacle& it) { return std::tie(it.obstacle, it.since_nanos); }

} // namespace tailrace::ingest
