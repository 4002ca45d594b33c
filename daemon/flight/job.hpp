#pragma once

// How remote work is kept from crowding out ingestion, and each other.

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "tailrace/daemon/flight/service.hpp"
#include "tailrace/query/engine.hpp"

namespace tailrace::flight {

/// How soon a call that is waiting notices that its client has gone, or that its time is up.
inline constexpr std::chrono::milliseconds patience_step(50);

/// For the calling thread, and those that it starts.
void yield_to_ingestion();

/// Lets a limited number in at once. Any thread may call it.
class Gate {
  struct Leave {
    void operator()(Gate* gate) const;
  };

public:
  using Pass = std::unique_ptr<Gate, Leave>;

  explicit Gate(std::size_t limit) : limit_(limit) {}

  void set_limit(std::size_t limit);
  std::size_t inside() const;
  /// Null when there is no room within that time.
  Pass try_enter(std::chrono::milliseconds longest = {});
  /// Calls `check` now and then, which throws to give up.
  Pass enter(const std::function<void()>& check);

private:
  mutable std::mutex mutex_;
  std::condition_variable has_room_;
  std::size_t limit_;
  std::size_t inside_ = 0;
};

/// One query, on a thread of its own with low priority. It holds a turn only while it computes, so
/// a client that stops reading keeps nobody waiting. When its time is up the thread drops the
/// query's memory and snapshot, even though the call's own thread may be stuck in a write.
class Job {
public:
  /// It may keep what it likes between steps; all of that is destroyed on the job's thread.
  using Step = std::function<ArrowBatch(query::Session&)>;

  Job(Call call, Gate& turns, std::chrono::milliseconds timeout, query::Session session, Step step);
  ~Job();

  /// Runs the step once more, and gives what it returned or threw. For the call's thread.
  ArrowBatch advance();
  /// Any thread may call it.
  void cancel(const CallError& cause);

private:
  void work();
  /// Notes why the job must end, if it must. The caller holds the mutex.
  bool must_stop();

  Call call_;
  Gate* turns_;
  std::chrono::milliseconds timeout_;
  std::chrono::steady_clock::time_point deadline_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<query::Session> session_;
  Step step_;
  bool is_stepping_ = false;
  bool has_result_ = false;
  std::optional<CallError> stop_;
  ArrowBatch batch_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

} // namespace tailrace::flight
