#pragma once

#include <cstdint>

#include "tailrace/ingest/files/cell_parser.hpp"

struct ArrowArray;
struct ArrowSchema;

namespace tailrace::ingest {

/// Converts the layouts that pandas, Polars and Parquet usually give, in tight loops: text however
/// it is held, times of any unit, Booleans, and integers of another width. `out` must be empty. For
/// any other layout, or a value that does not fit, it stays empty and the result is false.
bool copy_usual_layout(const ArrowSchema& schema, const ArrowArray& array, std::int64_t first,
                       std::size_t rows, CellParser& parser, binlog::ColumnBuffer& out);

} // namespace tailrace::ingest
