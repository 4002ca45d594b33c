#pragma once

// XXH3, the checksum of every stored format. Producers compile this header, so it is C++17, and
// they get xxHash inline, with nothing to link. Tailrace's own programs call checksum.cpp.

#include <cstdint>
#include <string_view>

#ifndef TAILRACE_LINKED_CHECKSUM
#define XXH_INLINE_ALL
#include <xxhash.h>
#endif

namespace tailrace::io {

#ifdef TAILRACE_LINKED_CHECKSUM
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);
#else
inline std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}
#endif

} // namespace tailrace::io
