#pragma once

// Bounds on logs. Writers refuse to pass them, and readers refuse a log that does.

#include <cstddef>

namespace tailrace::binlog {

inline constexpr std::size_t max_columns = 4096;
inline constexpr std::size_t max_header_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t max_frame_rows = 65536;
inline constexpr std::size_t max_frame_bytes = std::size_t{64} << 20U;
/// All of a row's strings and arrays together.
inline constexpr std::size_t max_row_bytes = std::size_t{32} << 20U;
/// Namespace, table, source and partition together, escaped, so that they fit a file name.
inline constexpr std::size_t max_location_name_bytes = 220;

} // namespace tailrace::binlog
