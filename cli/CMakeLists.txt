add_library(tailrace_command STATIC command.cpp)
target_link_libraries(tailrace_command PUBLIC tailrace_io PRIVATE tailrace_schema CLI11::CLI11)
target_compile_definitions(tailrace_command PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")
# Parsing arguments takes no time to speak of; optimising CLI11 does. No lower, since the linker
# may give the whole program this unit's copy of any template.
target_compile_options(tailrace_command PRIVATE -O1)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(tailrace tailrace_main.cpp ${commands})
target_link_libraries(tailrace PRIVATE tailrace_daemon tailrace_command)
tailrace_unite(tailrace)

add_executable(tailrace-codegen codegen_main.cpp)
target_link_libraries(tailrace-codegen PRIVATE tailrace_command tailrace_codegen)
add_executable(tailrace::codegen ALIAS tailrace-codegen)

add_executable(tailrace-ship ship_main.cpp)
target_link_libraries(tailrace-ship PRIVATE tailrace_command tailrace_ship)
