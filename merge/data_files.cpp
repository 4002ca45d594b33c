#include "tailrace/merge/data_files.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <future>
#include <map>
#include <mutex>

#include "tailrace/index/history/index_files.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/selection.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;
using storage::FileKind;

struct EncodedRowGroup {
  std::uint32_t writable = 0;
  storage::RowGroup summary;
  std::vector<storage::EncodedChunk> chunks;
  std::uint64_t size_bytes = 0;
};

/// Which rows of which sources a row group has. It sees `_source` first, and then `_seq`.
class SourceTally {
public:
  void add_sources(const ColumnView& sources) {
    for (std::size_t entry = 0; entry < sources.dictionary_size; ++entry) {
      totals_.push_back(
          {std::string(sources.entry(entry)), 0, std::numeric_limits<std::uint64_t>::max(), 0});
    }
    for (std::size_t first = 0, end = 1; end <= sources.rows; ++end) {
      if (end == sources.rows || sources.code(end) != sources.code(first)) {
        runs_.emplace_back(sources.code(first), end - first);
        first = end;
      }
    }
  }

  std::vector<storage::SourceRows> finish(const ColumnView& numbers) {
    for (std::size_t row = 0; const auto& [code, count] : runs_) {
      storage::SourceRows& total = totals_[code];
      std::uint64_t min = total.first_row;
      std::uint64_t end = total.end_row;
      for (const std::size_t last = row + count; row < last; ++row) {
        min = std::min(min, numbers.at<std::uint64_t>(row));
        end = std::max(end, numbers.at<std::uint64_t>(row) + 1);
      }
      total.rows += count;
      total.first_row = min;
      total.end_row = end;
    }
    std::ranges::sort(totals_, binlog::source_precedes, &storage::SourceRows::source);
    return std::move(totals_);
  }

private:
  std::vector<storage::SourceRows> totals_;
  std::vector<std::pair<std::uint32_t, std::size_t>> runs_;
};

EncodedRowGroup encode(const SortedRows& rows, std::size_t columns,
                       storage::ChunkEncoder& encoder) {
  EncodedRowGroup group{rows.writable, {.rows = rows.rows}};
  SourceTally tally;
  for (std::size_t i = 0; i < columns; ++i) {
    const ColumnView column = rows.column(i);
    group.chunks.push_back(encoder.encode(column));
    group.size_bytes += group.chunks.back().bytes.size();
    group.summary.chunks.push_back(group.chunks.back().summary);
    if (i + 2 == columns) {
      tally.add_sources(column);
    } else if (i + 1 == columns) {
      group.summary.sources = tally.finish(column);
    }
  }
  return group;
}

/// Takes row groups from any thread and in any order, and writes them in theirs. It does that on a
/// thread of its own, since a write can wait for the disk.
class FileSet {
public:
  FileSet(const PartitionChange& change, const SortInput& input, FileKind kind,
          std::uint64_t max_waiting_bytes)
      : change_(&change), table_(&change.lock().table()), input_(&input), kind_(kind),
        max_waiting_bytes_(max_waiting_bytes) {}

  void add(std::size_t number, EncodedRowGroup group) {
    std::unique_lock lock(mutex_);
    waiting_bytes_ += group.size_bytes;
    waiting_.emplace(number, std::move(group));
    if (!is_writing_ && !failure_ && waiting_.contains(written_)) {
      writing_ = std::async(std::launch::async, &FileSet::write_waiting, this);
      is_writing_ = true;
    }
    has_written_.wait(lock, [&] { return !is_writing_ || waiting_bytes_ <= max_waiting_bytes_; });
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  std::vector<storage::HistoryFile> finish(std::size_t threads, std::uint64_t memory_bytes) {
    writing_ = {};
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    TAILRACE_ASSERT(waiting_.empty());
    const io::Root& root = change_->lock().root();
    std::vector<storage::HistoryFile> files;
    for (auto& [writable, open] : open_) {
      storage::FooterEntries entries = index::index_footer(
          *table_, storage::locate_file(root, *table_, change_->partition(), open.file));
      entries.emplace_back("tailrace.format", "1");
      const storage::WrittenFile written = open.writer.finish(entries);
      open.file.size_bytes = written.size_bytes;
      open.file.footer_checksum = written.footer_checksum;
      files.push_back(std::move(open.file));
    }
    io::run_in_parallel(threads, files.size(), [&](std::size_t, std::size_t i) {
      storage::FileSnapshot staged =
          storage::locate_file(root, *table_, change_->partition(), files[i]);
      staged.path = change_->files_directory() / files[i].name;
      index::write_index_files(root.fs(), *table_, staged, memory_bytes / 2 / threads);
    });
    return files;
  }

private:
  struct OpenFile {
    storage::HistoryFile file;
    storage::ParquetWriter writer;
  };

  /// Names sort as merged, late and side-filled files, and then by age.
  OpenFile create(std::uint32_t writable) const {
    const std::int64_t now = binlog::system_nanos();
    storage::HistoryFile file{.internal_partition = std::to_string(writable),
                              .kind = kind_,
                              .written_nanos = now,
                              .schema_version = table_->version};
    std::string stem = fmt::format("{}{:03}", kind_ == FileKind::late ? "late-" : "", writable);
    if (kind_ == FileKind::side_fill) {
      file.internal_partition = input_->sources.front();
      stem = "sidefill-" + io::escape_name(file.internal_partition.substr(1));
    }
    file.name = fmt::format("{}-{}-{}.parquet", stem, now / 1'000'000,
                            binlog::LogId::random().text().substr(0, 8));
    const std::vector<schema::Column> columns = file_columns(*table_);
    for (const schema::Column& column : columns) {
      file.columns.push_back({column.id, column.name, column.type});
    }
    return {file,
            {change_->lock().root().fs(), change_->files_directory() / file.name, columns,
             schema::merge_settings(*table_)}};
  }

  void write_waiting() {
    std::unique_lock lock(mutex_);
    while (!failure_ && waiting_.contains(written_)) {
      auto next = waiting_.extract(written_++);
      waiting_bytes_ -= next.mapped().size_bytes;
      has_written_.notify_all();
      lock.unlock();
      try {
        write(next.mapped());
        lock.lock();
      } catch (...) {
        lock.lock();
        failure_ = std::current_exception();
      }
    }
    is_writing_ = false;
    has_written_.notify_all();
  }

  void write(EncodedRowGroup& group) {
    if (!open_.contains(group.writable)) {
      open_.emplace(group.writable, create(group.writable));
    }
    OpenFile& open = open_.at(group.writable);
    open.writer.add_row_group(group.summary.rows, group.chunks);
    group.summary.first_row = open.file.rows();
    open.file.row_groups.push_back(std::move(group.summary));
  }

  const PartitionChange* change_;
  const schema::Table* table_;
  const SortInput* input_;
  FileKind kind_;
  std::uint64_t max_waiting_bytes_;
  std::mutex mutex_;
  std::condition_variable has_written_;
  std::map<std::size_t, EncodedRowGroup> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::size_t written_ = 0;
  bool is_writing_ = false;
  std::exception_ptr failure_;
  std::map<std::uint32_t, OpenFile> open_;
  /// The last member, since its end waits for the thread.
  std::future<void> writing_;
};

} // namespace

std::vector<storage::HistoryFile>
write_data_files(const PartitionChange& change, const SortInput& input, FileKind kind,
                 const JobOptions& options, const std::function<void(std::uint64_t)>& on_rows) {
  const schema::Table& table = change.lock().table();
  const std::size_t columns = file_columns(table).size();
  std::vector<storage::ChunkEncoder> encoders;
  while (encoders.size() < options.usable_threads()) {
    encoders.emplace_back(schema::merge_settings(table).codec);
  }
  FileSet files(change, input, kind, options.memory_bytes / 32);
  sort_rows(
      change.lock().root(), table, change.partition(), input, change.scratch_path(), options,
      [&](const SortedRows& rows) {
        files.add(rows.number, encode(rows, columns, encoders[rows.worker]));
      },
      on_rows);
  return files.finish(encoders.size(), options.memory_bytes);
}

} // namespace tailrace::merge
