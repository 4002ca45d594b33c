#pragma once

#include <span>
#include <string_view>

namespace tailrace::daemon::http {

struct PageFile {
  /// Such as `/index.html`.
  std::string_view path;
  std::string_view text;
};

/// The files of page/, which cmake/embed_page.cmake compiles in.
std::span<const PageFile> page_files();

} // namespace tailrace::daemon::http
