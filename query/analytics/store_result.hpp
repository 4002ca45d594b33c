#pragma once

#include <optional>
#include <string>

#include "tailrace/query/engine.hpp"

namespace tailrace::query {

struct Destination {
  std::string table;
  std::string source;
  /// Without it, a row goes where its partitioning columns or its time say.
  std::optional<std::string> partition;
};

/// Appends a result's rows to a table, matching columns by name, as an import does: all or nothing,
/// and durable on return. Returns how many there were.
std::uint64_t store_result(const io::Root& root, Result& result, const Destination& destination);

} // namespace tailrace::query
