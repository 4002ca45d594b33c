#pragma once

#include <cstdint>

namespace duckdb {
struct DBConfig;
} // namespace duckdb

namespace tailrace::query {

/// DuckDB's `memory_limit` leaves out the strings and lists that expressions make, of which one
/// chunk can fill any machine. This counts those too, and fails the query that would pass the
/// ceiling. Part of them come from an allocator that all instances share, so there is one ceiling
/// for the process, and the last call sets it. Make the first before DuckDB runs on other threads.
void set_memory_ceiling(duckdb::DBConfig& config, std::uint64_t ceiling_bytes);

} // namespace tailrace::query
