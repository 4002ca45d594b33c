# All that needs gRPC, as a module that only `serve` and its clients load: see
# daemon/flight/transport.hpp. It lies in ../lib from the programs, here and once installed.

file(GLOB wire_sources CONFIGURE_DEPENDS daemon/flight/wire/*.cpp)
add_library(tailrace_flight_wire MODULE ${wire_sources})
target_link_libraries(tailrace_flight_wire PRIVATE
  ArrowFlightSql::arrow_flight_sql_shared gRPC::grpc++ absl::log_globals)
target_compile_definitions(tailrace_flight_wire PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")
tailrace_unite(tailrace_flight_wire)
# It only passes calls on, and optimising it takes long.
target_compile_options(tailrace_flight_wire PRIVATE -Og)
set_target_properties(tailrace_flight_wire PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(tailrace_daemon tailrace_flight_wire)
