#pragma once

// One column of one row group, encoded and compressed apart from the file that it will go into.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tailrace/schema/merge_settings.hpp"
#include "tailrace/storage/history/leaf_values.hpp"
#include "tailrace/storage/history/manifest.hpp"

namespace tailrace::storage {

/// Parquet's statistics, with the values plainly encoded.
struct ChunkStatistics {
  std::uint64_t nulls = 0;
  std::string min;
  std::string max;
  bool has_range = false;
};

struct EncodedChunk {
  /// Pages with their headers: the dictionary's, if any, and then the data's.
  std::string bytes;
  std::size_t dictionary_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  std::uint64_t levels = 0;
  std::size_t data_pages = 0;
  ValueEncoding encoding = ValueEncoding::plain;
  ChunkStatistics statistics;
  ColumnChunk summary;
};

/// Tries each encoding on a sample of the column and takes the one that compresses best. Make one
/// for each thread; it keeps its memory between columns.
class ChunkEncoder {
public:
  explicit ChunkEncoder(schema::Codec codec);
  ChunkEncoder(ChunkEncoder&&) noexcept;
  ~ChunkEncoder();

  /// The column has rows. A dictionary that it has is written as it is, never hashed, and must hold
  /// only entries that its rows use.
  EncodedChunk encode(const binlog::ColumnView& column);

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Without a range where readers could be misled by one, as with NaN.
ChunkStatistics statistics_of(const binlog::ColumnView& column, const Bounds& bounds);

} // namespace tailrace::storage
