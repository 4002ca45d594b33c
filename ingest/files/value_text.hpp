#pragma once

// Values as text that an import reads back unchanged.

#include <string>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::ingest {

/// A row that is not null. Times are in UTC, and `unit` is what a timestamp counts.
std::string value_text(const binlog::ColumnView& column, std::size_t row,
                       binlog::TimeUnit unit = binlog::TimeUnit::nanos);

/// Any row as a JSON value. NaN and the infinities, which JSON lacks, are strings.
std::string json_text(const binlog::ColumnView& column, std::size_t row, binlog::TimeUnit unit);

std::string json_string(std::string_view text);

/// Any row as a CSV cell. Null is empty, and an empty string is quoted.
std::string csv_text(const binlog::ColumnView& column, std::size_t row, binlog::TimeUnit unit);

std::string csv_string(std::string_view text);

} // namespace tailrace::ingest
