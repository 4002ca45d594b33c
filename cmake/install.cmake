# No headers are installed: the programs embed those that loggers and listeners need.

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/tailrace-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(TARGETS tailrace-codegen DESTINATION bin)
install(FILES cmake/tailrace-config.cmake cmake/tailrace_add_logger.cmake ${version_file}
        DESTINATION share/cmake/tailrace)

if(NOT TAILRACE_GENERATOR_ONLY)
  install(TARGETS tailrace tailrace-ship DESTINATION bin)
  install(TARGETS tailrace_flight_wire LIBRARY DESTINATION lib)
  install(DIRECTORY config docs examples DESTINATION share/tailrace)
  install(FILES README.md DESTINATION share/tailrace)
endif()
