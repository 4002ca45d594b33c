// Built with -mavx2 on x86-64, so it must share no inline function with other files.

#include "tailrace/io/checksum_kernels.hpp"

namespace tailrace::io {

std::uint64_t checksum_avx2(const char* data, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

} // namespace tailrace::io
