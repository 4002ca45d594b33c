#pragma once

// A bar on standard error. It leaves the cursor at the start of its line.

#include <fmt/format.h>
#include <unistd.h>

#include <string>

namespace tailrace::cli {

inline bool can_show_progress() { return ::isatty(STDERR_FILENO) == 1; }

inline void clear_progress() { std::fputs(can_show_progress() ? "\x1B[K" : "", stderr); }

/// A share of 1 takes the bar away.
inline void show_progress(double share, const std::string& of_what) {
  constexpr std::size_t width = 30;
  if (share >= 1) {
    clear_progress();
    return;
  }
  fmt::print(stderr, "[{:<{}}] {:3.0f}% of {}\x1B[K\r",
             std::string(static_cast<std::size_t>(share * width), '#'), width, share * 100,
             of_what);
}

} // namespace tailrace::cli
