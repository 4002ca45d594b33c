#pragma once

// Puts encoded column chunks together into a Parquet file.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/storage/history/chunk_encoder.hpp"

namespace tailrace::storage {

/// Key-value metadata for a file's footer.
using FooterEntries = std::vector<std::pair<std::string, std::string>>;

struct WrittenFile {
  std::uint64_t size_bytes = 0;
  std::uint64_t footer_checksum = 0;
};

/// Use it from one thread at a time. A failure leaves an unfinished file behind.
class ParquetWriter {
public:
  /// Creates the file. Column ids, where not 0, become field ids. Of the settings it heeds the
  /// codec, which must be the chunks', and the UTC flag.
  ParquetWriter(io::FileSystem& fs, const io::Path& path, std::span<const schema::Column> columns,
                const schema::MergeSettings& settings);
  ParquetWriter(ParquetWriter&&) noexcept;
  ~ParquetWriter();

  /// `chunks` has one for each column.
  void add_row_group(std::uint64_t rows, std::span<const EncodedChunk> chunks);
  /// Writes the footer and syncs the file, but not its name.
  WrittenFile finish(const FooterEntries& entries);

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes and syncs a new file of one row group, or of none when the views are empty.
WrittenFile write_parquet_file(io::FileSystem& fs, const io::Path& path,
                               std::span<const schema::Column> columns,
                               std::span<const binlog::ColumnView> views,
                               const FooterEntries& entries = {},
                               const schema::MergeSettings& settings = {});

} // namespace tailrace::storage
