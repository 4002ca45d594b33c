#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace tailrace::ingest {

class LocationIngester;

/// Threads that give locations turns, first come first served. A location is queued at most once
/// and runs on one thread at a time. Any thread may call it.
class WorkQueue {
public:
  /// Gets the number of its thread. It returns true to go to the back of the queue, and must not
  /// throw.
  using Work = std::function<bool(LocationIngester&, std::size_t)>;

  WorkQueue(std::size_t threads, Work work);
  ~WorkQueue() { stop(); }

  void push(LocationIngester& location);
  /// Whether it is queued or running.
  bool has(LocationIngester& location);
  /// Pushes them, and waits until each has had a turn that began later and left nothing to do.
  /// False when the queue was stopped first.
  bool run(const std::vector<LocationIngester*>& locations);
  /// Waits for the running turns, and drops the queued ones.
  void stop();

private:
  struct Slot {
    std::uint64_t pushes = 0;
    /// The pushes that have been answered in full.
    std::uint64_t settled = 0;
  };

  std::uint64_t push_locked(LocationIngester& location);
  void serve(std::size_t thread);

  Work work_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_settled_;
  std::unordered_map<LocationIngester*, Slot> slots_;
  std::deque<LocationIngester*> queue_;
  bool is_stopped_ = false;
  std::vector<std::jthread> threads_;
};

} // namespace tailrace::ingest
