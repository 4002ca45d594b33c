# For find_package(tailrace): tailrace_add_logger, and the generator as tailrace::codegen.

if(NOT TARGET tailrace::codegen)
  # ./dev install links to this folder from its prefix.
  get_filename_component(tailrace_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(tailrace_prefix "${tailrace_prefix}/../../.." ABSOLUTE)
  add_executable(tailrace::codegen IMPORTED)
  set_target_properties(tailrace::codegen PROPERTIES
    IMPORTED_LOCATION "${tailrace_prefix}/bin/tailrace-codegen")
  unset(tailrace_prefix)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/tailrace_add_logger.cmake")
