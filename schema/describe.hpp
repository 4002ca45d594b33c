#pragma once

// Tables and their parts in words.

#include <string>
#include <vector>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// The columns' names, separated by commas.
std::string column_list(const Table& table, const std::vector<std::size_t>& positions);
/// Such as `partition index on Sym, Exchange`.
std::string describe(const Table& table, const ImportState& state);
/// Such as `Date (String)`, or `none`.
std::string describe_partitioning(const Table& table);
/// Such as `Timestamp (DateTime in millis)`.
std::string describe(const binlog::LogColumn& column);
/// Such as `log format 2`.
std::string describe_format(std::int32_t log_format);
/// Its columns, formats, states and indexes, on several lines.
std::string describe(const Table& table);

} // namespace tailrace::schema
