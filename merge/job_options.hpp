#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "tailrace/binlog/location.hpp"

namespace tailrace::merge {

inline constexpr std::uint64_t default_memory_bytes = std::uint64_t{1} << 30U;
/// What one thread needs for a block and a row group.
inline constexpr std::uint64_t min_memory_bytes = 32 << 20;

/// How any job on history may use the machine, and how it is watched.
struct JobOptions {
  /// Rows beyond it are sorted through a file. Mapped files are not counted.
  std::uint64_t memory_bytes = default_memory_bytes;
  /// 0 means one for each core.
  std::size_t threads = 0;
  /// Makes the job throw soon. Each partition is then either done or untouched.
  std::stop_token stop;
  /// Hears what share of a partition's work is done, from one thread at a time.
  std::function<void(const binlog::Partition&, double)> on_progress;
  /// Hears a line about each partition that the job has finished.
  std::function<void(const std::string&)> on_result;

  /// As many as were asked for and the memory can keep busy.
  std::size_t usable_threads() const;
  void check_stop() const;
};

} // namespace tailrace::merge
