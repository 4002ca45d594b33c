#include "tailrace/ingest/work_queue.hpp"

namespace tailrace::ingest {

WorkQueue::WorkQueue(std::size_t threads, Work work) : work_(std::move(work)) {
  for (std::size_t thread = 0; thread < threads; ++thread) {
    threads_.emplace_back([this, thread] { serve(thread); });
  }
}

// A location is queued or running exactly while it has pushes that are not settled.
std::uint64_t WorkQueue::push_locked(LocationIngester& location) {
  Slot& slot = slots_[&location];
  if (slot.pushes == slot.settled) {
    queue_.push_back(&location);
  }
  return ++slot.pushes;
}

void WorkQueue::push(LocationIngester& location) {
  {
    const std::scoped_lock lock(mutex_);
    push_locked(location);
  }
  has_work_.notify_one();
}

bool WorkQueue::has(LocationIngester& location) {
  const std::scoped_lock lock(mutex_);
  const Slot& slot = slots_[&location];
  return slot.pushes != slot.settled;
}

bool WorkQueue::run(const std::vector<LocationIngester*>& locations) {
  std::unique_lock lock(mutex_);
  std::vector<std::uint64_t> tickets;
  tickets.reserve(locations.size());
  for (LocationIngester* location : locations) {
    tickets.push_back(push_locked(*location));
  }
  has_work_.notify_all();
  for (std::size_t i = 0; i < locations.size(); ++i) {
    has_settled_.wait(lock,
                      [&] { return is_stopped_ || slots_[locations[i]].settled >= tickets[i]; });
  }
  return !is_stopped_;
}

void WorkQueue::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  has_work_.notify_all();
  has_settled_.notify_all();
  threads_.clear();
}

void WorkQueue::serve(std::size_t thread) {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_stopped_ || !queue_.empty(); });
    if (is_stopped_) {
      return;
    }
    LocationIngester* location = queue_.front();
    queue_.pop_front();
    const std::uint64_t pushes = slots_[location].pushes;
    lock.unlock();
    const bool has_more = work_(*location, thread);
    lock.lock();
    Slot& slot = slots_[location];
    if (!has_more) {
      slot.settled = pushes;
      has_settled_.notify_all();
    }
    if (slot.settled != slot.pushes) {
      queue_.push_back(location);
    }
  }
}

} // namespace tailrace::ingest
