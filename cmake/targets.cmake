# How the project's own targets are built.

# Sanitizers, and compilers other than the pinned one, warn about code that is right.
option(TAILRACE_WARNINGS_ARE_ERRORS "Compile with -Werror" ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${TAILRACE_WARNINGS_ARE_ERRORS}>:-Werror>
                    -Wno-missing-field-initializers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-march=x86-64-v2)
endif()
add_link_options(LINKER:--as-needed)

# A program looks for libraries in its own prefix first, then where they were at build time.
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Headers are included as "tailrace/<folder>/<name>.hpp", here and once installed.
set(TAILRACE_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${TAILRACE_INCLUDE_DIR}/tailrace)
foreach(folder io binlog schema storage index listeners codegen ingest merge query daemon cli
               bench tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${TAILRACE_INCLUDE_DIR}/tailrace/${folder}
       SYMBOLIC)
endforeach()
include_directories(${TAILRACE_INCLUDE_DIR})

# Most of a file's compile time goes to the headers and templates that its neighbours use too.
option(TAILRACE_UNITY_BUILD "Compile each folder as one unit; off, an edit rebuilds sooner" ON)
# GCC takes a source that a unit includes for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Compiles a target's sources folder by folder. Sources with options of their own stay apart.
function(tailrace_unite target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${folder}")
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${TAILRACE_UNITY_BUILD} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
endfunction()

# tailrace_library(NAME FOLDER... LINKS LIBRARY...) builds every source in the folders.
function(tailrace_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINKS)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(sources)
    add_library(tailrace_${name} STATIC ${sources})
    target_link_libraries(tailrace_${name} PUBLIC ${arg_LINKS})
    tailrace_unite(tailrace_${name})
  else()
    add_library(tailrace_${name} INTERFACE)
    target_link_libraries(tailrace_${name} INTERFACE ${arg_LINKS})
  endif()
endfunction()
