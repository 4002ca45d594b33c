// Runs the simulation with a crash point at every change to the disk.

#include <fmt/format.h>

#include <charconv>
#include <span>

#include "tailrace/tests/faults/harness/events.hpp"
#include "tailrace/tests/faults/harness/simulation.hpp"

int main(int count, char** arguments) {
  using namespace tailrace::testing;
  // The seeds to run, the first of them, and how rarely a change is a crash point.
  std::array<std::uint64_t, 3> numbers{300, 0, 1};
  for (std::size_t i = 0; const std::string_view text : std::span(arguments + 1, count - 1)) {
    const char* end = text.data() + text.size();
    if (text.empty() || i == numbers.size() ||
        std::from_chars(text.data(), end, numbers[i]).ptr != end) {
      fmt::println(stderr, "usage: soak [SEEDS [FIRST_SEED [CRASH_ONE_IN]]]");
      return 2;
    }
    ++i;
  }
  const auto [seeds, first_seed, crash_one_in] = numbers;
  Tally total;
  int status = 0;
  for (std::uint64_t done = 1; done <= seeds; ++done) {
    const std::uint64_t seed = first_seed + done - 1;
    try {
      const Tally tally = simulate(Plan::from_seed(seed, crash_one_in));
      total.steps += tally.steps;
      total.failed_steps += tally.failed_steps;
      total.crash_points += tally.crash_points;
      total.crashed_recoveries += tally.crashed_recoveries;
    } catch (const Violation& violation) {
      fmt::println("{}\n  repeat it with: ./dev soak 1 {} {}", violation.what(), seed,
                   crash_one_in);
      status = 1;
    }
    if (done % 50 == 0 || done == seeds) {
      fmt::println("{} seeds: {} steps ({} failed by faults), {} crash points, {} more in recovery",
                   done, total.steps, total.failed_steps, total.crash_points,
                   total.crashed_recoveries);
    }
    std::fflush(stdout);
  }
  return status;
}
