#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>

namespace tailrace::io {

/// The cores that this process may run on.
std::size_t usable_cores();

/// Returns when the time is up, or sooner once a stop is requested.
void sleep_unless_stopped(std::chrono::nanoseconds time, const std::stop_token& stop);

/// Runs `work(worker, item)` for items from 0, in order of starting, on at most `threads` threads
/// of which the caller's is one. No item starts after a failure, which is thrown here, or once
/// `may_go_on` is false. Returns how many were done.
std::size_t run_in_parallel(std::size_t threads, std::size_t items,
                            const std::function<void(std::size_t, std::size_t)>& work,
                            const std::function<bool()>& may_go_on = {});

/// For work on many small files, such as one of each source, which is mostly system calls.
void for_each_small_file(std::size_t files, const std::function<void(std::size_t)>& work);

/// For work that waits on syncs, of which a disk serves many with one flush.
void for_each_sync(std::size_t files, const std::function<void(std::size_t)>& work);

} // namespace tailrace::io
