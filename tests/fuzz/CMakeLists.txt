set(schema ${CMAKE_CURRENT_SOURCE_DIR}/Fuzz.Values.schema)
set(listener ${CMAKE_CURRENT_BINARY_DIR}/generated/Fuzz.Values.listener.cpp)
add_custom_command(OUTPUT ${listener}
  COMMAND tailrace-codegen ${schema} --out ${CMAKE_CURRENT_BINARY_DIR}/generated
  COMMAND ${CMAKE_COMMAND} -E touch ${listener}
  DEPENDS tailrace-codegen ${schema}
  VERBATIM)

# The targets' own io::checksum is linked in place of the library's. So they are objects, and the
# library's is alone in its object file.
set_source_files_properties(${PROJECT_SOURCE_DIR}/io/checksum.cpp DIRECTORY ${PROJECT_SOURCE_DIR}
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(tailrace_fuzz_targets OBJECT log_target.cpp schema_targets.cpp store_targets.cpp
  targets.cpp ${listener})
target_link_libraries(tailrace_fuzz_targets PUBLIC tailrace_fault_harness)
target_compile_definitions(tailrace_fuzz_targets PRIVATE
  TAILRACE_FUZZ_SCHEMA="${schema}" TAILRACE_EXAMPLE_SCHEMAS="${PROJECT_SOURCE_DIR}/examples/schemas")

add_executable(test-fuzz replay_test.cpp)
target_link_libraries(test-fuzz PRIVATE tailrace_fuzz_targets Catch2::Catch2WithMain)
add_test(NAME fuzz COMMAND test-fuzz)
add_dependencies(tests test-fuzz)

# Links only with clang's libFuzzer: see the `run` script.
add_executable(fuzz libfuzzer_entry.cpp)
target_link_libraries(fuzz PRIVATE tailrace_fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
