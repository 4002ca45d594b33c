#include "tailrace/io/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tailrace::io {

std::size_t usable_cores() {
  // The call fails only on a machine with more cores than the set holds.
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void sleep_unless_stopped(std::chrono::nanoseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

std::size_t run_in_parallel(std::size_t threads, std::size_t items,
                            const std::function<void(std::size_t, std::size_t)>& work,
                            const std::function<bool()>& may_go_on) {
  std::mutex mutex;
  std::size_t started = 0;
  std::exception_ptr failure;
  const auto next_item = [&]() -> std::optional<std::size_t> {
    const std::scoped_lock lock(mutex);
    const bool is_over = failure || started == items || (may_go_on && !may_go_on());
    return is_over ? std::nullopt : std::optional(started++);
  };
  const auto serve = [&](std::size_t worker) {
    try {
      while (const auto item = next_item()) {
        work(worker, *item);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = failure ? failure : std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t worker = 1; worker < std::min(threads, items); ++worker) {
      others.emplace_back(serve, worker);
    }
    serve(0);
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  return started;
}

void for_each_small_file(std::size_t files, const std::function<void(std::size_t)>& work) {
  // Fewer would not pay for starting the thread.
  constexpr std::size_t files_a_thread = 32;
  static const std::size_t max_threads = std::min<std::size_t>(usable_cores(), 8);
  run_in_parallel(std::min(files / files_a_thread, max_threads), files,
                  [&](std::size_t, std::size_t file) { work(file); });
}

void for_each_sync(std::size_t files, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t min_files = 8;
  constexpr std::size_t max_threads = 32;
  run_in_parallel(files < min_files ? 1 : max_threads, files,
                  [&](std::size_t, std::size_t file) { work(file); });
}

} // namespace tailrace::io
