#pragma once

// Decoding a Parquet file that a ParquetWriter wrote.

#include <cstddef>
#include <limits>
#include <memory>
#include <string_view>

#include "tailrace/io/file_system.hpp"
#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::storage {

/// Positions within a row group. What lies past its end is ignored.
struct RowRange {
  std::size_t first = 0;
  std::size_t count = std::numeric_limits<std::size_t>::max();
};

/// The footer with its length and magic, or nothing when the bytes do not end in one.
std::string_view parquet_footer(std::string_view file);

/// Any number of threads may call it at once. It checks no checksums: its callers keep those.
/// Bytes that cannot be decoded are an Error that names `path`.
class ParquetSource {
public:
  ParquetSource(io::Mapping mapping, io::Path path);
  ParquetSource(ParquetSource&&) noexcept;
  ~ParquetSource();

  std::string_view chunk_bytes(std::size_t row_group, std::size_t column) const;
  /// `type` is the one that the column was written with. The result owns its memory.
  MappedColumn read(std::size_t row_group, std::size_t column, binlog::Type type,
                    RowRange range = {}) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::storage
