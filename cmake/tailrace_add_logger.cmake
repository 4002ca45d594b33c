# tailrace_add_logger(TARGET SCHEMA...)
#
# Lets TARGET's sources `#include "<Namespace>.<Table>.logger.hpp"` for each schema file, and
# generates those headers again when a schema changes. Call it in the directory that made TARGET.
# It comes with find_package(tailrace) and FetchContent, and also stands alone. It runs the program
# that TAILRACE_CODEGEN names, else the package's own, else `tailrace-codegen` from PATH.

function(tailrace_add_logger target)
  if(NOT ARGN)
    message(FATAL_ERROR "tailrace_add_logger(${target}) needs at least one schema file")
  endif()
  if(TARGET tailrace::codegen AND NOT TAILRACE_CODEGEN)
    set(codegen tailrace::codegen)
  else()
    find_program(TAILRACE_CODEGEN tailrace-codegen REQUIRED)
    set(codegen ${TAILRACE_CODEGEN})
  endif()
  set(schemas)
  foreach(schema IN LISTS ARGN)
    get_filename_component(schema "${schema}" ABSOLUTE)
    list(APPEND schemas "${schema}")
  endforeach()

  # A header's name is known only from inside its schema, so a stamp stands for all of them.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-loggers")
  string(MD5 call "${ARGN}")
  set(stamp "${folder}/${call}.stamp")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND ${codegen} ${schemas} --out "${folder}"
    COMMAND ${CMAKE_COMMAND} -E touch "${stamp}"
    DEPENDS ${codegen} ${schemas}
    COMMENT "Generating loggers for ${target}"
    VERBATIM)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "\\.stamp$|-NOTFOUND$")
  set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS "${stamp}")
  target_sources(${target} PRIVATE "${stamp}")

  find_package(Threads REQUIRED)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${target} PUBLIC cxx_std_17)
  # Not target_link_libraries, which would fix the signature that the caller may use.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Threads::Threads)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES Threads::Threads)
endfunction()
