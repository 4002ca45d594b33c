#pragma once

#include <span>
#include <string_view>

namespace tailrace::codegen {

struct EmbeddedHeader {
  /// As it is included.
  std::string_view path;
  std::string_view text;
};

/// Defined in a file that cmake/embed_headers.cmake writes during the build.
std::span<const EmbeddedHeader> embedded_headers();

} // namespace tailrace::codegen
