#pragma once

// Which hosts have sent logs for each table and source, so that a shared name is noticed.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::ship {

/// Notes that `host` has begun a log of the location. Gives a warning when it is one more host
/// with that source name. Only one thread may call it at a time.
std::optional<std::string> record_source_host(const io::Root& root,
                                              const binlog::Location& location,
                                              const std::string& host, std::int64_t now_nanos);

/// One line for each source of a table that several hosts have begun logs of within the last day.
std::vector<std::string> shared_source_warnings(const io::Root& root, std::int64_t now_nanos);

} // namespace tailrace::ship
