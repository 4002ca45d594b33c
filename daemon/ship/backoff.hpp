#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace tailrace::ship {

/// Pauses that double. Each is shortened at random, so that senders do not all return at once.
class Backoff {
public:
  std::chrono::milliseconds next() {
    const int limit_millis = limit_millis_;
    limit_millis_ = std::min(2 * limit_millis_, longest_millis);
    std::random_device random;
    return std::chrono::milliseconds(
        std::uniform_int_distribution(limit_millis / 2, limit_millis)(random));
  }

private:
  static constexpr int longest_millis = 10'000;

  int limit_millis_ = 100;
};

} // namespace tailrace::ship
