find_package(Catch2 3 CONFIG REQUIRED)

add_custom_target(tests DEPENDS tailrace)
# Tests spend their time in the libraries, and compile several times faster like this.
add_compile_options(-O0)

tailrace_library(test_support support LINKS tailrace_binlog Catch2::Catch2)
file(GLOB simulator_sources CONFIGURE_DEPENDS support/simulated_*.cpp)
set_source_files_properties(${simulator_sources} PROPERTIES COMPILE_OPTIONS -O2)

# One program for each folder of tests, linked to the library of the same name.
foreach(name io binlog schema intraday history index codegen ingest import merge query ship daemon)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(sources)
    add_executable(test-${name} ${sources})
    target_link_libraries(test-${name} PRIVATE
      tailrace_${name} tailrace_test_support Catch2::Catch2WithMain)
    add_test(NAME ${name} COMMAND test-${name})
    add_dependencies(tests test-${name})
  endif()
endforeach()

add_subdirectory(faults)
add_subdirectory(fuzz)
