#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tailrace/ingest/files/batch_encoder.hpp"
#include "tailrace/ingest/files/column_map.hpp"
#include "tailrace/ingest/files/input_file.hpp"
#include "tailrace/ingest/files/source_batch.hpp"

namespace tailrace::ingest {

/// Reads files, one after another and each on all cores, into an encoder's open transaction. The
/// encoder and the options must outlive it.
class FileLoader {
public:
  /// `total_bytes` is the size of all the files, for the progress.
  FileLoader(BatchEncoder& encoder, const ReadOptions& options, std::uint64_t total_bytes);

  /// When a pipe pauses, `on_pause` is called once all its whole rows so far are in the encoder.
  void load(InputFile& file, std::uint64_t size_bytes,
            const std::optional<binlog::Partition>& partition,
            const std::function<void()>& on_pause = {});

private:
  void check_columns(const SourceBatch& batch, const ColumnMap::Match& match, bool is_sparse);
  void note(const std::string& text);

  BatchEncoder* encoder_;
  const ReadOptions* options_;
  CellParser parser_;
  std::uint64_t total_bytes_;
  std::uint64_t done_bytes_ = 0;
  /// Guards the notes and the options' callbacks.
  std::mutex telling_;
  std::set<std::string> notes_;
};

} // namespace tailrace::ingest
