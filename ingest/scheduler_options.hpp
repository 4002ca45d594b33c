#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "tailrace/binlog/location.hpp"

namespace tailrace::ingest {

struct SchedulerOptions {
  /// Locations taken in at once. 0 means one for each core, up to 16.
  std::size_t threads = 0;
  /// How long visible rows may wait to be synced. They are safe in the logs meanwhile, so a longer
  /// wait costs only a longer replay after a power loss, and saves syncs.
  std::chrono::milliseconds checkpoint_interval = std::chrono::seconds(5);
  /// Called on an ingesting thread when a location has new rows. It must be quick, and not throw.
  std::function<void(const binlog::Location&, std::uint64_t rows)> on_rows;
};

} // namespace tailrace::ingest
