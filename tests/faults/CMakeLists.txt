# The simulation spends half its time in the harness, so that is optimised.
tailrace_library(fault_harness harness LINKS tailrace_ingest tailrace_test_support)
target_compile_options(tailrace_fault_harness PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(test-faults ${sources})
target_link_libraries(test-faults PRIVATE tailrace_fault_harness Catch2::Catch2WithMain)
add_test(NAME faults COMMAND test-faults)

add_executable(soak soak_main.cpp)
target_link_libraries(soak PRIVATE tailrace_fault_harness)
add_dependencies(tests test-faults soak)
