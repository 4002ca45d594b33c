#pragma once

// Times one logging library. This is C++17, for quill_logger.cpp.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace bench {

constexpr std::uint32_t buffer_bytes = 8U << 20U;

struct Tick {
  std::chrono::time_point<std::chrono::system_clock, std::chrono::nanoseconds> time;
  std::string_view symbol;
  std::string_view exchange;
  double price;
  std::int32_t size;
  std::string_view side;
  std::int64_t id;
};

using Clock = std::chrono::steady_clock;

inline double nanos_each(Clock::time_point start, std::size_t count) {
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  return elapsed.count() / static_cast<double>(count);
}

/// Prints the figures as a line of JSON.
template <class Contender> void measure(const std::string& folder, const std::vector<Tick>& ticks) {
  Contender contender(folder);

  // Bursts with pauses between them never fill the buffer, so they show the call alone.
  constexpr std::size_t burst_rows = 100;
  constexpr std::size_t bursts = 2001;
  std::vector<double> calls;
  std::vector<Tick> burst(burst_rows);
  for (std::size_t next = 0; calls.size() < bursts;) {
    std::generate(burst.begin(), burst.end(), [&] { return ticks[next++ % ticks.size()]; });
    const auto start = Clock::now();
    for (const Tick& tick : burst) {
      contender.log(tick);
    }
    calls.push_back(nanos_each(start, burst_rows));
    std::this_thread::sleep_for(std::chrono::microseconds(300));
  }
  std::sort(calls.begin(), calls.end());

  const auto start = Clock::now();
  for (const Tick& tick : ticks) {
    contender.log(tick);
  }
  contender.finish();
  std::printf("{\"call\": %f, \"sustained\": %f}\n", calls[bursts / 2],
              nanos_each(start, ticks.size()));
}

void measure_quill(const std::string& folder, const std::vector<Tick>& ticks);

} // namespace bench
