#pragma once

// zstd for pages. The Parquet library's codec cannot set the shortest match, which decides how
// well numbers compress: repeated ones are four-byte matches, and quick levels look for seven.

#include <cstdint>
#include <memory>
#include <string_view>

#include "tailrace/io/bytes.hpp"

struct ZSTD_CCtx_s;

namespace tailrace::storage {

enum class Effort : std::uint8_t {
  quick,    ///< for values that hardly repeat
  text,     ///< for plain text, where most of a merge's time can go
  numbers,  ///< also looks for repeats of a single number
  thorough, ///< the same, and takes several times as long
};

/// Use it from one thread at a time.
class ZstdPages {
public:
  ZstdPages();

  /// The result is valid until the next call.
  std::string_view compress(std::string_view bytes, Effort effort);

private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  io::ByteBuffer output_;
};

} // namespace tailrace::storage
