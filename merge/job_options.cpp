#include "tailrace/merge/job_options.hpp"

#include <algorithm>

#include "tailrace/io/error.hpp"
#include "tailrace/io/parallel.hpp"

namespace tailrace::merge {

std::size_t JobOptions::usable_threads() const {
  constexpr std::uint64_t thread_bytes = 64 << 20;
  const std::size_t wanted = threads != 0 ? threads : io::usable_cores();
  return std::max<std::size_t>(1, std::min<std::size_t>(wanted, memory_bytes / thread_bytes));
}

void JobOptions::check_stop() const {
  if (stop.stop_requested()) {
    throw Error("stopped on request");
  }
}

} // namespace tailrace::merge
