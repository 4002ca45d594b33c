#include "tailrace/merge/parallel.hpp"

#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tailrace::merge {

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

} // namespace tailrace::merge
