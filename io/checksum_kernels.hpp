#pragma once

#include <cstddef>
#include <cstdint>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tailrace::io {

/// XXH3 compiled for AVX2. Call it only on a processor that has it.
std::uint64_t checksum_avx2(const char* data, std::size_t size, std::uint64_t seed);

} // namespace tailrace::io
