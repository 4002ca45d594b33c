#pragma once

#include <optional>

#include "tailrace/schema/problems.hpp"
#include "tailrace/schema/schema_file.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

enum class Trust : std::uint8_t {
  none,
  /// It passed once, so the zone is not looked up again: loading the zone database is slow.
  deployed,
};

/// The table as its first version would be. Nothing when the file has an error.
std::optional<Table> parse_schema(const SchemaFile& file, Problems& problems,
                                  Trust trust = Trust::none);

/// The file's text in UTF-8.
std::string schema_text(const SchemaFile& file);

} // namespace tailrace::schema
