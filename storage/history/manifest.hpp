#pragma once

// What one partition's history holds. docs/history-format.md gives the bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/io/file_system.hpp"
#include "tailrace/schema/table.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::storage {

/// `_source` and `_seq`. Every file has them, and they are read like any other column.
const schema::Column& source_column();
const schema::Column& seq_column();

/// Some rows of one source. Their `_seq` lies in [first_row, end_row), perhaps with gaps.
struct SourceRows {
  std::string source;
  std::uint64_t rows = 0;
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
};

struct ColumnChunk {
  /// Unlike Parquet's statistics, they account for NaN.
  Bounds bounds;
  std::uint64_t checksum = 0; ///< of its bytes in the file
};

struct RowGroup {
  std::uint64_t first_row = 0; ///< a position in the file
  std::uint64_t rows = 0;
  std::vector<SourceRows> sources; ///< in row order
  std::vector<ColumnChunk> chunks; ///< one for each of the file's columns
};

struct FileColumn {
  schema::ColumnId id = 0;
  std::string name;
  binlog::Type type;
};

enum class FileKind : std::uint8_t { merged = 0, late = 1, side_fill = 2 };

/// A Parquet file. It never changes, and its name is never used again.
struct HistoryFile {
  std::string name;
  /// The number of a writable partition, or a side-fill's source.
  std::string internal_partition;
  FileKind kind = FileKind::merged;
  std::uint64_t size_bytes = 0;
  std::uint64_t footer_checksum = 0; ///< of all that follows the last row group
  std::int64_t written_nanos = 0;
  std::uint32_t schema_version = 0;
  /// As they were when it was written, with `_source` and `_seq` last.
  std::vector<FileColumn> columns;
  std::vector<RowGroup> row_groups;

  std::uint64_t rows() const;
  /// Those of all its row groups, in row order.
  std::vector<SourceRows> sources() const;
  /// The place in `columns` of the one with this id.
  std::optional<std::size_t> position_of(schema::ColumnId id) const;
  /// The bounds of a column of today's schema in one of its row groups.
  Bounds bounds(const RowGroup& group, const schema::Column& column) const;
};

/// How far history has come with one source.
struct MergedSource {
  std::string source;
  /// Each row numbered below this is in a file, or was replaced or dropped on purpose.
  std::uint64_t end_row = 0;
  /// From this row on, none was dropped.
  std::uint64_t whole_from = 0;
  /// The location's first log, which tells its rows from those of a namesake in another root.
  binlog::LogId first_log;
};

struct Manifest {
  /// The directory's time of last change when it held exactly these files.
  std::int64_t directory_nanos = 0;
  std::vector<MergedSource> sources; ///< in row order
  std::vector<HistoryFile> files;

  const MergedSource* find_source(std::string_view source) const;
};

std::string encode_manifest(const Manifest& manifest);
/// Throws an Error that names `path` when the bytes are damaged.
Manifest decode_manifest(std::string_view bytes, const io::Path& path);

} // namespace tailrace::storage
