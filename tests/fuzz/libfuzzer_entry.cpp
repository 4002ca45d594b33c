// $TAILRACE_FUZZ_TARGET picks the target. A first argument that is a folder gets its seeds.

#include <fmt/format.h>

#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/tests/fuzz/targets.hpp"

namespace {

const tailrace::testing::FuzzTarget& chosen_target() {
  static const tailrace::testing::FuzzTarget chosen = [] {
    const char* name = std::getenv("TAILRACE_FUZZ_TARGET");
    for (const auto& target : tailrace::testing::fuzz_targets()) {
      if (name != nullptr && target.name == name) {
        return target;
      }
    }
    fmt::println(stderr, "TAILRACE_FUZZ_TARGET must be log, listener, checkpoint, block or schema");
    std::exit(2);
  }();
  return chosen;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace tailrace;
  if (*count > 1 && std::filesystem::is_directory((*arguments)[1])) {
    for (int number = 0; const std::string& seed : chosen_target().seeds()) {
      io::replace_file(io::real_file_system(), fmt::format("{}/seed-{}", (*arguments)[1], ++number),
                       seed, io::Durability::visible);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen_target().run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
