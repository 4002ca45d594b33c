#include <catch2/catch_test_macros.hpp>

#include <array>

#include "tailrace/tests/fuzz/targets.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {
namespace {

std::string mutated(std::string bytes, Random& random) {
  constexpr std::array<char, 6> edges{0, 1, 2, '\x7F', '\x80', '\xFF'};
  do {
    const std::size_t offset = random.below(bytes.size());
    const std::size_t size = 1 + random.below(8);
    switch (random.below(6)) {
    case 0:
      bytes.erase(offset + 1, size);
      break;
    case 1:
      bytes.insert(offset, bytes.substr(random.below(bytes.size()), 8 * size));
      break;
    case 2:
      bytes.replace(offset, size, size, random.pick(edges));
      break;
    case 3:
      bytes[offset] = random.pick(edges);
      break;
    default:
      bytes[offset] = static_cast<char>(random.next());
    }
  } while (random.one_in(3));
  return bytes;
}

} // namespace

TEST_CASE("each reader takes its seeds, and takes or refuses mutations of them") {
  constexpr std::uint64_t mutations = 1500;
  for (const FuzzTarget& target : fuzz_targets()) {
    CAPTURE(target.name);
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) {
      REQUIRE(target.read(seed));
    }
    std::uint64_t taken = 0;
    for (std::uint64_t number = 0; number < mutations; ++number) {
      CAPTURE(number);
      Random random(number);
      REQUIRE_NOTHROW(taken += target.run(mutated(random.pick(seeds), random)) ? 1 : 0);
    }
    CHECK(taken > 0);
    CHECK(taken < mutations);
  }
}

} // namespace tailrace::testing
