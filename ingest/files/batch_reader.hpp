#pragma once

// Reading a user's file, of any format, as batches.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/ingest/files/input_stream.hpp"
#include "tailrace/ingest/files/source_batch.hpp"

namespace tailrace::ingest {

class ColumnMap;

using SourceBatches = std::vector<std::unique_ptr<SourceBatch>>;

/// A stretch of a file that has been read but not yet parsed.
struct Chunk {
  /// Any thread may call it, once, while the reader lives. The reader must outlive the batches too.
  std::move_only_function<SourceBatches()> parse;
  /// The input paused after it.
  bool pauses = false;
};

/// Use it from one thread at a time. What it was opened on must outlive it.
class BatchReader {
public:
  virtual ~BatchReader() = default;

  virtual std::optional<Chunk> next() = 0;
  /// Whether the file says that its times without a zone are UTC.
  virtual bool has_utc_times() const { return false; }
  /// From 0 to 1, for a reader that does not go through its file in order. Any thread may ask.
  virtual std::optional<double> share_read() const { return std::nullopt; }
};

enum class FileFormat : std::uint8_t { csv, json, parquet };

/// Goes by the options, or else by the name and how the contents start. Leaves the input ready for
/// its reader.
FileFormat detect_format(InputStream& input, const ReadOptions& options);

/// `columns` tells which line of a CSV file is the header. When it is null, the file's shape does.
std::unique_ptr<BatchReader> open_reader(FileFormat format, InputStream& input,
                                         const ReadOptions& options, const ColumnMap* columns);

std::unique_ptr<BatchReader> open_csv(InputStream& input, const ReadOptions& options,
                                      const ColumnMap* columns);
std::unique_ptr<BatchReader> open_json(InputStream& input, const ReadOptions& options);
std::unique_ptr<BatchReader> open_parquet(InputStream& input);

/// Parses and prepares the chunks on all cores. What `prepare` returns for each is then called one
/// at a time, in the file's order, and the first failure in that order is thrown.
void read_in_parallel(BatchReader& reader,
                      const std::function<std::move_only_function<void()>(Chunk)>& prepare);

} // namespace tailrace::ingest
