# tailrace-codegen alone, for a producer's host: GCC 12 and a distribution's packages will do.

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(fmt 9 CONFIG QUIET)
find_package(pugixml CONFIG QUIET)
find_package(CLI11 2.1 CONFIG QUIET)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
set(missing "")
foreach(need fmt_FOUND pugixml_FOUND CLI11_FOUND XXHASH_INCLUDE_DIR)
  if(NOT ${need})
    string(REGEX REPLACE "_.*" "" library ${need})
    string(APPEND missing " ${library}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "tailrace-codegen cannot be built without:${missing}. On Debian or Ubuntu:\n"
    "  apt install libfmt-dev libpugixml-dev libcli11-dev libxxhash-dev\n"
    "Or set TAILRACE_CODEGEN to a tailrace-codegen that is built already.")
endif()

option(TAILRACE_WARNINGS_ARE_ERRORS "Compile with -Werror" OFF)
include(cmake/targets.cmake)
# It runs for a moment, so it is built for the shortest wait. The $<1:> keeps a generator with
# several configurations from adding a folder for each.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}>)

file(GLOB sources CONFIGURE_DEPENDS schema/*.cpp schema/*/*.cpp)
list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/schema/time_zones.cpp)
add_library(tailrace_codegen STATIC ${sources} io/sealed_record.cpp
  codegen/cpp_text.cpp codegen/generate.cpp codegen/listener_source.cpp codegen/logger_header.cpp)
target_include_directories(tailrace_codegen SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_link_libraries(tailrace_codegen PUBLIC fmt::fmt pugixml::pugixml Iconv::Iconv Threads::Threads)
tailrace_unite(tailrace_codegen)
include(cmake/embed_headers.cmake)

add_executable(tailrace-codegen cli/codegen_main.cpp cli/command.cpp)
target_compile_definitions(tailrace-codegen PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tailrace-codegen PRIVATE tailrace_codegen CLI11::CLI11)
include(cmake/install.cmake)
