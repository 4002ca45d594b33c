#pragma once

#include <optional>
#include <string>

#include "tailrace/ingest/files/read_options.hpp"

namespace tailrace::ingest {

/// The XML of a schema that takes all of a user's file, read to its end, without losing anything.
/// The table is `Namespace.Table`, or else named after the file.
std::string infer_schema(const std::string& path, const std::optional<std::string>& table,
                         const ReadOptions& options);

} // namespace tailrace::ingest
