# Every program in cli/ is installed. They embed the headers that loggers and listeners need.
get_directory_property(cli_targets DIRECTORY cli BUILDSYSTEM_TARGETS)
foreach(target IN LISTS cli_targets)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    install(TARGETS ${target})
  endif()
endforeach()
install(FILES cmake/tailrace_add_logger.cmake DESTINATION share/tailrace)
