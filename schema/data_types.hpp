#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/types.hpp"

namespace tailrace::schema {

/// The type that a `dataType` spells, in any case; a Java class is matched by its last part. A
/// decimal has precision 0 unless it is spelled `BigDecimal(20,4)`.
std::optional<binlog::Type> find_data_type(std::string_view spelling);

/// The usual spellings, for suggestions.
std::vector<std::string> data_type_names();

/// Whether every value of one type is exactly a value of the other, and stored rows can be read so.
bool can_widen(binlog::Type from, binlog::Type to);

} // namespace tailrace::schema
