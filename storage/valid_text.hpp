#pragma once

#include <string>
#include <string_view>

#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::storage {

/// The text with each byte that is not part of a UTF-8 character written as `\xNN`.
std::string valid_utf8(std::string_view text);

/// The column with `valid_utf8` applied to its strings, and to those in its arrays. A producer can
/// log any bytes, while SQL and Parquet take only UTF-8. Usually it is the column itself.
MappedColumn with_valid_utf8(const binlog::ColumnView& column);

} // namespace tailrace::storage
