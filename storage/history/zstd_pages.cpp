#include "tailrace/storage/history/zstd_pages.hpp"

#include <zstd.h>

#include <array>

namespace tailrace::storage {

ZstdPages::ZstdPages() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {}

std::string_view ZstdPages::compress(std::string_view bytes, Effort effort) {
  struct Setting {
    int level;
    int shortest_match;
  };
  // In the order of Effort.
  constexpr std::array<Setting, 4> settings{{{1, 6}, {2, 6}, {1, 4}, {5, 4}}};
  const Setting setting = settings.at(static_cast<std::size_t>(effort));
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, setting.level);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, setting.shortest_match);
  output_.clear();
  output_.resize(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress2(context_.get(), output_.data(), output_.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(std::string("cannot compress a page: ") + ZSTD_getErrorName(size));
  }
  return {output_.data(), size};
}

} // namespace tailrace::storage
