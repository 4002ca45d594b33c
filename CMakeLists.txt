cmake_minimum_required(VERSION 3.25)
project(tailrace VERSION 0.1.0 LANGUAGES CXX)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/subproject.cmake)
  return()
endif()

option(TAILRACE_BUILD_TESTS "Add the `tests` target" ON)
option(TAILRACE_GENERATOR_ONLY "Build only tailrace-codegen, which is all that a producer needs" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(TAILRACE_GENERATOR_ONLY)
  include(cmake/generator.cmake)
  return()
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Each library may use only those above it.
tailrace_library(io io LINKS fmt::fmt Threads::Threads xxhash_headers)
target_compile_definitions(tailrace_io PUBLIC TAILRACE_LINKED_CHECKSUM)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(io/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

tailrace_library(binlog binlog LINKS tailrace_io zstd::libzstd_shared)

tailrace_library(schema schema schema/expression schema/xml
  LINKS tailrace_binlog pugixml::pugixml Iconv::Iconv)

tailrace_library(intraday storage storage/intraday
  LINKS tailrace_schema unordered_dense::unordered_dense Boost::headers)

tailrace_library(history storage/history LINKS tailrace_intraday Parquet::parquet_shared)

tailrace_library(index index LINKS tailrace_intraday)

tailrace_library(history_index index/history LINKS tailrace_index tailrace_history)

tailrace_library(listeners listeners LINKS tailrace_index)

tailrace_library(codegen codegen LINKS tailrace_listeners reproc++ ${CMAKE_DL_LIBS})
target_compile_definitions(tailrace_codegen PRIVATE TAILRACE_BUILD_CXX="${CMAKE_CXX_COMPILER}")
include(cmake/embed_headers.cmake)
include(cmake/tailrace_add_logger.cmake)

tailrace_library(ingest ingest LINKS tailrace_codegen)

tailrace_library(import ingest/files LINKS tailrace_ingest Parquet::parquet_shared Iconv::Iconv)

tailrace_library(merge merge merge/sorting LINKS tailrace_import tailrace_history_index)

tailrace_library(query query query/analytics query/live query/sql LINKS tailrace_merge duckdb)
# GCC 15 takes the growth of some vectors for a bad free.
target_compile_options(tailrace_query PRIVATE -Wno-free-nonheap-object)
# It uses all of namespace duckdb, whose names clash with ours.
set_source_files_properties(query/sql/catalog.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tailrace_library(net daemon/net LINKS tailrace_io Boost::headers OpenSSL::SSL)

tailrace_library(runtime daemon/runtime
  LINKS tailrace_net tailrace_schema spdlog::spdlog tomlplusplus::tomlplusplus OpenSSL::Crypto)

tailrace_library(ship daemon/ship LINKS tailrace_runtime tailrace_ingest)

tailrace_library(daemon daemon daemon/http daemon/flight
  LINKS tailrace_query tailrace_ship nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
include(cmake/flight_module.cmake)
include(cmake/embed_page.cmake)

add_subdirectory(cli)
include(cmake/install.cmake)
add_subdirectory(examples EXCLUDE_FROM_ALL)

find_package(quill CONFIG QUIET)
if(quill_FOUND)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(TAILRACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
