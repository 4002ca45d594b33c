#pragma once

// A block: up to 65,536 rows of one location, column by column, complete in itself.
// docs/intraday-format.md gives the bytes.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "tailrace/io/file_system.hpp"
#include "tailrace/schema/table.hpp"
#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::storage {

inline constexpr std::size_t max_block_rows = 65536;

/// A mapped file of blocks.
struct BlockFile {
  io::Path path;
  io::Mapping mapping;
};

/// A cheap handle that keeps its file mapped. Any thread may call it.
///
/// In the views that it gives, fixed-width values are aligned to 16 bytes, and validity starts at
/// bit 0 of whole, aligned 64-bit words. Strings are valid UTF-8. A dictionary holds each of the
/// block's values once and nothing else, and the code of a null row is 0, which it always has.
class Block {
public:
  /// Checks the header at `offset`. Throws an Error that names the file and offset.
  Block(std::shared_ptr<const BlockFile> file, std::uint64_t offset);

  std::size_t rows() const;
  /// The `_seq` of its first row.
  std::uint64_t first_row() const;
  std::uint64_t size_bytes() const;

  /// The column as today's schema has it, valid while this block and the result both are. Each
  /// call checks the column's checksum, and throws an Error that names the file when it is wrong.
  MappedColumn column(const schema::Column& column) const;
  /// Reads only the header.
  Bounds bounds(const schema::Column& column) const;
  /// The ids and types that it was written with. A column that is all null is left out.
  std::vector<schema::Column> stored_columns() const;
  /// Checks every column's checksum.
  void check() const;

private:
  std::shared_ptr<const BlockFile> file_;
  std::uint64_t offset_;
};

/// Maps the first `size_bytes` of a file and lists their blocks, from the one at `offset`.
std::vector<Block> read_blocks(io::FileSystem& fs, const io::Path& path, std::uint64_t size_bytes,
                               std::uint64_t offset = 0);

} // namespace tailrace::storage
