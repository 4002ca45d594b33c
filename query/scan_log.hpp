#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "tailrace/query/engine.hpp"
#include "tailrace/query/relation.hpp"
#include "tailrace/query/snapshot.hpp"

namespace tailrace::query {

/// What the scans of one statement have read. Any thread may call it.
class ScanLog {
public:
  void set_snapshot(std::shared_ptr<Snapshot> snapshot) {
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::move(snapshot);
  }

  void add(const ScanUnit& unit) {
    const std::size_t rows = unit.rows();
    const std::scoped_lock lock(mutex_);
    rows_ += rows;
    locations_.insert(unit.locations.begin(), unit.locations.end());
  }

  ScanStatistics statistics() {
    const std::scoped_lock lock(mutex_);
    return {snapshot_ ? snapshot_->count_locations() : 0, locations_.size(), rows_};
  }

private:
  std::mutex mutex_;
  std::shared_ptr<Snapshot> snapshot_;
  std::set<const storage::SourceSnapshot*> locations_;
  std::uint64_t rows_ = 0;
};

} // namespace tailrace::query
