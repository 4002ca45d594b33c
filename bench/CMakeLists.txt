# The wide table's types repeat in the order of workloads.py and producer.cpp.
set(wide_types int long double float short Boolean String)
foreach(number RANGE 97)
  math(EXPR kind "${number} % 7")
  list(GET wide_types ${kind} type)
  string(APPEND wide_columns "  <Column name=\"C${number}\" dataType=\"${type}\" />\n")
endforeach()
foreach(table Ticks Events Wide Quotes Books Setters)
  set(${table} ${CMAKE_CURRENT_BINARY_DIR}/Bench.${table}.schema)
  configure_file(schemas/Bench.${table}.schema ${${table}} @ONLY)
endforeach()

add_executable(bench-producer producer.cpp)
target_link_libraries(bench-producer PRIVATE Arrow::arrow_shared)
tailrace_add_logger(bench-producer ${Ticks} ${Events} ${Wide} ${Quotes} ${Books})

add_executable(bench-logger logger.cpp quill_logger.cpp)
# clang-tidy cannot parse Quill's copy of fmt as C++20 or later.
set_source_files_properties(quill_logger.cpp PROPERTIES
  COMPILE_OPTIONS -std=c++17 SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(bench-logger PRIVATE Arrow::arrow_shared quill::quill spdlog::spdlog)
tailrace_add_logger(bench-logger ${Ticks})

add_executable(bench-latency latency.cpp)
target_link_libraries(bench-latency PRIVATE ArrowFlight::arrow_flight_shared)
tailrace_add_logger(bench-latency ${Ticks})

add_custom_target(bench DEPENDS bench-producer bench-logger bench-latency)
