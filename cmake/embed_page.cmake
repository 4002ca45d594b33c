# Compiles the status page's files into the daemon, as daemon/http/page_files.hpp declares them.

file(GLOB page_paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/daemon/http/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_paths})
set(page_entries "")
foreach(path IN LISTS page_paths)
  file(READ ${path} text)
  cmake_path(GET path FILENAME name)
  string(APPEND page_entries "{\"/${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(CONFIGURE OUTPUT page_files.cpp @ONLY CONTENT [[
#include "tailrace/daemon/http/page_files.hpp"

std::span<const tailrace::daemon::http::PageFile> tailrace::daemon::http::page_files() {
  static constexpr PageFile files[] = {@page_entries@};
  return files;
}
]])
target_sources(tailrace_daemon PRIVATE ${PROJECT_BINARY_DIR}/page_files.cpp)
