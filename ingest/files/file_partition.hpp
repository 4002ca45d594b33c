#pragma once

#include <optional>
#include <string>

#include "tailrace/ingest/files/read_options.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::ingest {

/// The partition of all a file's rows, when the options give one or say to take it from the path:
/// from folders such as `Date=2013-10-08`, or else from the one date in the file's name.
std::optional<binlog::Partition>
file_partition(const schema::Table& table, const ReadOptions& options, const std::string& path);

} // namespace tailrace::ingest
