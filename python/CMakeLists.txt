# The compiled part of the Python package. It is a project of its own, so that pip needs none of
# Arrow, gRPC and DuckDB, and the module depends on no library of the machine that built it.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH checkout)

# Few systems have a compiler that is new enough, so unless one is named it comes as ./dev's does.
if(NOT CMAKE_CXX_COMPILER)
  execute_process(
    COMMAND bash -euc [[source scripts/environment.sh; need_extension_toolchain; echo "$cache"]]
    WORKING_DIRECTORY ${checkout} OUTPUT_VARIABLE cache OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_CXX_COMPILER ${cache}/extension/bin/g++ CACHE FILEPATH "" FORCE)
  set(TAILRACE_TOOLCHAIN ${cache}/extension CACHE INTERNAL "")
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DIR=${cache}/ccache CCACHE_BASEDIR=${checkout}
      CCACHE_NOHASHDIR=1 ${cache}/extension/bin/ccache CACHE STRING "")
  # Flags from an activated environment would point at other libraries than these.
  unset(ENV{CXXFLAGS})
  unset(ENV{LDFLAGS})
endif()
list(PREPEND CMAKE_PREFIX_PATH ${TAILRACE_TOOLCHAIN})
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
option(TAILRACE_WARNINGS_ARE_ERRORS "Compile with -Werror" OFF)

project(tailrace_python LANGUAGES CXX)

# Spelled out, the flags are the same with any CMake, so that ccache serves every build.
set(CMAKE_CXX_FLAGS_RELEASE "-std=c++23 -O2 -fvect-cost-model=dynamic -DNDEBUG")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# Sets `variable` to what a function of a Python package returns.
function(ask_python variable package call)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import ${package}; print(${package}.${call}())"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_python(nanobind_cmake nanobind cmake_dir)
ask_python(arrow_headers pyarrow get_include)
# pip puts it somewhere new for each build, which ccache would take for other sources.
cmake_path(GET nanobind_cmake PARENT_PATH nanobind)
file(COPY ${nanobind} DESTINATION ${PROJECT_BINARY_DIR})
set(nanobind_DIR ${PROJECT_BINARY_DIR}/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Of Arrow it takes only the declarations of the C data interface.
set(include ${PROJECT_BINARY_DIR}/include)
configure_file(${arrow_headers}/arrow/c/abi.h ${include}/arrow/c/abi.h COPYONLY)
file(MAKE_DIRECTORY ${include}/tailrace)
foreach(folder io binlog schema ingest python)
  file(CREATE_LINK ${checkout}/${folder} ${include}/tailrace/${folder} SYMBOLIC)
endforeach()

# extension_part(NAME SOURCE...) compiles sources of the product as one unit.
function(extension_part name)
  list(TRANSFORM ARGN PREPEND ${checkout}/ OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${checkout} ${patterns})
  list(TRANSFORM sources REPLACE "(.+)" "#include \"tailrace/\\1\"\n")
  string(JOIN "" text ${sources})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}")
  target_sources(product PRIVATE ${PROJECT_BINARY_DIR}/${name}.cpp)
endfunction()

add_library(product STATIC ${checkout}/io/checksum.cpp ${checkout}/io/checksum_avx2.cpp)
extension_part(schema schema/*.cpp io/sealed_record.cpp)
extension_part(expression schema/expression/*.cpp)
extension_part(xml schema/xml/*.cpp)
set(encoder arrow_batch arrow_column arrow_copy batch_encoder cell_parser cell_text column_map
    local_clock number_text row_builder time_text value_text)
list(TRANSFORM encoder REPLACE "(.+)" "ingest/files/\\1.cpp")
extension_part(encoder ${encoder})
# These run once for each logger, and take long to optimise.
set_source_files_properties(${PROJECT_BINARY_DIR}/xml.cpp ${PROJECT_BINARY_DIR}/expression.cpp
  ${PROJECT_BINARY_DIR}/schema.cpp PROPERTIES COMPILE_OPTIONS -Og)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(product PUBLIC -march=x86-64-v2)
  set_source_files_properties(${checkout}/io/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
target_compile_definitions(product PUBLIC TAILRACE_LINKED_CHECKSUM)
target_compile_options(product PRIVATE -w -ffunction-sections)
target_include_directories(product PUBLIC ${include})
target_include_directories(product SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_link_libraries(product PUBLIC fmt::fmt-header-only pugixml::pugixml Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE product)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${TAILRACE_WARNINGS_ARE_ERRORS}>:-Werror>)
target_link_options(_native PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS _native LIBRARY DESTINATION tailrace)
# conda-forge's GCC adds its own folder to the search path of all that it links.
install(CODE [[file(RPATH_SET FILE "${CMAKE_INSTALL_PREFIX}/tailrace/$<TARGET_FILE_NAME:_native>"
                    NEW_RPATH "$ORIGIN")]])
get_target_property(pugixml_file pugixml::shared LOCATION)
install(FILES ${pugixml_file} DESTINATION tailrace RENAME libpugixml.so.1)
