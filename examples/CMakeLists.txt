# Producers need only C++17 and what tailrace-codegen writes.
set(CMAKE_CXX_STANDARD 17)
set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")

add_executable(example-market-feed market_feed.cpp)
tailrace_add_logger(example-market-feed schemas/Market.Trades.schema schemas/Market.Book.schema)

add_executable(example-worker worker.cpp)
tailrace_add_logger(example-worker schemas/Ops.ProcessEventLog.schema)

add_custom_target(examples DEPENDS example-market-feed example-worker)
