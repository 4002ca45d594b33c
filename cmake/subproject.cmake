# Tailrace inside a producer's project, by FetchContent or add_subdirectory. The generator is built
# as a project of its own, so that neither's flags, standard or targets reach the other.

include(${CMAKE_CURRENT_LIST_DIR}/tailrace_add_logger.cmake)
if(TAILRACE_CODEGEN)
  return()
endif()

set(generator_folder ${PROJECT_BINARY_DIR}/generator)
set(generator ${generator_folder}/bin/tailrace-codegen)
set(generator_settings -DTAILRACE_GENERATOR_ONLY:BOOL=ON -DCMAKE_CXX_FLAGS:STRING=)
# It runs on this host, so a cross-compiler and its libraries are of no use to it.
if(NOT CMAKE_CROSSCOMPILING)
  foreach(name CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_PREFIX_PATH)
    list(JOIN ${name} "|" value)
    list(APPEND generator_settings "-D${name}:STRING=${value}")
  endforeach()
endif()

include(ExternalProject)
ExternalProject_Add(tailrace_generator
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${generator_folder}
  LIST_SEPARATOR |
  CMAKE_ARGS ${generator_settings}
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${generator}
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL ON)

add_executable(tailrace::codegen IMPORTED GLOBAL)
set_target_properties(tailrace::codegen PROPERTIES IMPORTED_LOCATION ${generator})
add_dependencies(tailrace::codegen tailrace_generator)
