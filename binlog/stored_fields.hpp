#pragma once

// How binlog's structs are laid out inside other folders' records. See io/record_fields.hpp.

#include <tuple>

#include "tailrace/binlog/frame.hpp"

namespace tailrace::binlog {

inline auto fields_of(LogPosition& it) { return std::tie(it.offset, it.rows, it.frames); }
inline auto fields_of(Replacement& it) { return std::tie(it.source, it.end_row); }
inline auto fields_of(TableName& it) { return std::tie(it.name_space, it.name); }
inline auto fields_of(Location& it) { return std::tie(it.table, it.partition, it.source); }

} // namespace tailrace::binlog
