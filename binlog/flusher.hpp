#pragma once

#include <signal.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "tailrace/binlog/logger_options.hpp"
#include "tailrace/binlog/queue_drain.hpp"

namespace tailrace::binlog {

/// Empties a logger's queue: on its own thread within the flush interval, and on the caller's when
/// asked. Any thread may call it.
class Flusher {
public:
  Flusher(RowQueue& queue, QueueDrain drain, const LoggerOptions& options)
      : queue_(&queue), drain_(std::move(drain)), interval_(options.flush_interval),
        on_error_(options.on_error) {
    if (interval_.count() > 0) {
      // The application's signals are not ours to receive.
      sigset_t all;
      sigset_t before;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
      const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
      const std::unique_ptr<sigset_t, decltype(restore)> guard(&before, restore);
      thread_ = std::thread([this] { run(); });
    }
  }
  Flusher(const Flusher&) = delete;
  Flusher& operator=(const Flusher&) = delete;

  ~Flusher() {
    if (thread_.joinable()) {
      wake([this] { is_stopping_ = true; });
      thread_.join();
    }
    try {
      flush(&TableWriter::close);
    } catch (const std::exception& error) {
      report(Error(std::string("the last rows may be lost: ") + error.what()));
    }
  }

  /// Writes the published rows, and then takes a further step such as `TableWriter::sync`.
  void flush(void (TableWriter::*then)() = nullptr) {
    const std::lock_guard lock(drain_mutex_);
    drain_.flush();
    if (then != nullptr) {
      (drain_.writer().*then)();
    }
  }

  /// Call after publishing. It costs one load, unless the thread has gone to sleep.
  void notice() {
    if (is_asleep_.load(std::memory_order_relaxed)) {
      wake([this] { is_asleep_ = false; });
    }
  }

  /// Starts a flush without waiting for the interval to pass.
  void hurry() {
    wake([this] { is_hurried_ = true; });
  }

private:
  static constexpr auto sleep_after = std::chrono::milliseconds(100);
  static constexpr auto longest_sleep = std::chrono::seconds(1);
  static constexpr auto retry_interval = std::chrono::milliseconds(100);

  template <class Change> [[gnu::noinline]] void wake(Change change) {
    {
      const std::lock_guard lock(wake_mutex_);
      change();
    }
    woken_.notify_one();
  }

  void report(const Error& error) const {
    if (on_error_) {
      on_error_(error);
    }
  }

  // It has no dynamic_cast, since producers may compile with -fno-rtti.
  bool try_flush(bool was_failing) {
    try {
      flush();
      return true;
    } catch (const Error& error) {
      if (!was_failing) {
        report(error);
      }
    } catch (const std::exception& failure) {
      if (!was_failing) {
        report(Error(failure.what()));
      }
    }
    return false;
  }

  // `notice` has no fence, so it can miss `is_asleep_` just as that is set. The thread therefore
  // looks at the queue once more, a tick later, before it sleeps for long.
  void run() {
    using Clock = std::chrono::steady_clock;
    const std::chrono::microseconds tick = interval_ * 3 / 4; // the rest is for writing
    auto last_busy = Clock::now();
    bool is_failing = false;
    std::unique_lock lock(wake_mutex_);
    while (!is_stopping_) {
      const bool was_asleep = is_asleep_;
      const std::uint64_t seen = queue_->published();
      const bool has_rows = queue_->read() != seen;
      is_hurried_ = false;
      lock.unlock();
      if (has_rows || is_failing || was_asleep) {
        is_failing = !try_flush(is_failing);
      }
      lock.lock();
      last_busy = has_rows ? Clock::now() : last_busy;
      const bool is_quiet = Clock::now() - last_busy > sleep_after;
      const bool sleeps = is_quiet && was_asleep;
      is_asleep_ = sleeps ? is_asleep_.load() : is_quiet;
      const bool is_behind = queue_->published() - seen > queue_->capacity_bytes() / 16;
      const std::chrono::microseconds pause = is_failing ? retry_interval
                                              : sleeps   ? longest_sleep
                                                         : tick;
      woken_.wait_for(lock, pause, [&] {
        return is_stopping_ ||
               (!is_failing && (is_hurried_ || is_behind || (sleeps && !is_asleep_)));
      });
    }
  }

  RowQueue* queue_;
  std::mutex drain_mutex_;
  QueueDrain drain_;
  std::chrono::microseconds interval_;
  std::function<void(const Error&)> on_error_;
  alignas(128) std::atomic<bool> is_asleep_{false};
  alignas(128) std::mutex wake_mutex_;
  std::condition_variable woken_;
  bool is_hurried_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

} // namespace tailrace::binlog
