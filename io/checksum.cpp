#include "tailrace/io/checksum.hpp"

#include "tailrace/io/checksum_kernels.hpp"

namespace tailrace::io {

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return checksum_avx2(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

} // namespace tailrace::io
