#include "tailrace/io/parallel.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tailrace::io {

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
  // Starting a thread takes about as long as reading ten of them.
  constexpr std::size_t files_a_thread = 32;
  static const std::size_t max_threads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  run_in_parallel(std::min(files / files_a_thread, max_threads), files,
                  [&](std::size_t, std::size_t file) { work(file); });
}

} // namespace tailrace::io
