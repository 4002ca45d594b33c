#pragma once

// Reading history's Parquet files as ColumnViews of today's schema.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/storage/history/parquet_source.hpp"
#include "tailrace/storage/history/snapshot.hpp"

namespace tailrace::storage {

/// Decoded rows, which own their memory. As in a Block, fixed-width values are aligned to 16 bytes,
/// validity starts at bit 0 of whole 64-bit words, and the code of a null row is 0. A dictionary
/// is never empty, and may hold entries that no row of a range uses.
struct HistoryRows {
  std::size_t rows = 0;
  std::vector<MappedColumn> columns;
};

/// An open file. It holds no descriptor. Any number of threads may read through it at once.
class HistoryReader {
public:
  /// Maps the file and parses its footer. `file`'s snapshot must outlive the reader.
  HistoryReader(io::FileSystem& fs, const FileSnapshot& file);
  HistoryReader(HistoryReader&&) noexcept;
  HistoryReader& operator=(HistoryReader&&) noexcept;
  ~HistoryReader();

  /// Decodes the columns, which may be none and may include `source_column()` and `seq_column()`.
  /// Calls with the same range give the same rows, so columns can be fetched as they are needed.
  /// Pages outside the range are not decompressed. Throws an Error that names a damaged file.
  HistoryRows read(std::size_t row_group, std::span<const schema::Column> columns,
                   RowRange range = {}) const;

  /// Checks every byte of the file against the manifest's checksums.
  void check_bytes() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::storage
