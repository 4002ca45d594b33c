#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tailrace/binlog/frame_encoder.hpp"
#include "tailrace/binlog/log_name.hpp"
#include "tailrace/binlog/log_sync.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/root.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::binlog {

/// Where logs go and how long they get.
struct LogFileOptions {
  /// Created when missing. The default is the folder that a daemon with the default root watches.
  io::Path directory = io::default_root_path() / "logs";
  /// The name of this writer. No two writers may use one name for a table and partition.
  std::string source;
  /// A log ends at the first transaction boundary past either bound. Smaller logs can be
  /// compressed and deleted sooner; each costs a file and three syncs.
  std::uint64_t roll_bytes = std::uint64_t{1} << 30U;
  std::chrono::nanoseconds roll_interval = std::chrono::hours(1);
  io::FileSystem* file_system = &io::real_file_system();
};

/// Claims one byte of a table and source's lock file. Throws when another writer has it.
inline std::unique_ptr<io::File> lock_source(const LogFileOptions& options, const TableName& table,
                                             std::uint64_t byte, const std::string& what) {
  const io::Path directory = options.directory / ".locks";
  if (!options.file_system->stat(directory)) {
    io::make_durable_directories(*options.file_system, directory);
  }
  auto file = options.file_system->open(directory / source_name(table, options.source),
                                        io::OpenMode::create_or_write);
  if (!file->try_lock(io::LockKind::exclusive, {byte, 1})) {
    throw Error("another writer has it open in " + options.directory.string(), what,
                "give each writer its own source name");
  }
  return file;
}

/// Writes the chain of logs of one location. Use it from one thread at a time.
///
/// `add_frame` only encodes. A failed `flush`, `sync` or `close` keeps what it could not write, and
/// may be called again: no frame is lost or doubled.
class LogWriter {
public:
  /// Refuses a location that another writer has open.
  LogWriter(LogFileOptions options, const TableName& table, const Partition& partition,
            LogLayout layout, ImportMarks marks = {})
      : options_(std::move(options)) {
    header_.location = {table, partition, options_.source};
    header_.layout = std::move(layout);
    header_.marks = std::move(marks);
    const std::uint64_t byte = 1 + (io::checksum(log_name_prefix(header_.location)) >> 2U);
    lock_ = lock_source(options_, table, byte, header_.location.text());
    follow_last_log();
    begin_log();
  }

  /// `columns` has one view for each column of the layout, within the limits of a frame.
  void add_frame(FrameKind kind, const ColumnView* columns = nullptr, std::size_t rows = 0) {
    const std::size_t start = pending_.size();
    pending_.extend(FrameHeader::size_bytes);
    encoder_.encode(columns, rows > 0 ? header_.layout.columns.size() : 0, pending_);
    const std::string_view payload = pending_.view().substr(start + FrameHeader::size_bytes);
    TAILRACE_ASSERT(rows <= max_frame_rows && payload.size() <= max_frame_bytes);
    const FrameHeader header{kind,
                             in_transaction_,
                             static_cast<std::uint32_t>(payload.size()),
                             static_cast<std::uint32_t>(rows),
                             position_.frames,
                             position_.rows,
                             io::checksum(payload, header_.id.seed()),
                             system_nanos()};
    header.encode(pending_.data() + start, header_.id);
    position_ = header.end(position_.offset);
    in_transaction_ = header.leaves_open();
    needs_sync_ = needs_sync_ || kind != FrameKind::synced;
    is_closing_ = kind == FrameKind::closed;
  }

  bool in_transaction() const { return in_transaction_; }
  /// Whether no log is open and no frame waits for one.
  bool is_idle() const { return !file_ && pending_.empty(); }

  /// Hands the frames to the operating system, and ends the log when it is due to roll. After a
  /// failure of any call, this must succeed before the next `add_frame`.
  void flush() {
    write_pending();
    const auto age =
        std::chrono::nanoseconds(options_.file_system->monotonic_nanos() - opened_nanos_);
    const bool is_due = position_.offset >= options_.roll_bytes || age >= options_.roll_interval;
    if (is_closing_ || (file_ && !in_transaction_ && is_due)) {
      close();
    }
  }

  /// Makes the frames durable.
  void sync() {
    flush();
    if (file_ && needs_sync_) {
      sync_file();
      add_frame(FrameKind::synced);
      write_pending();
    }
  }

  /// Ends and syncs the log, voiding an open transaction. A later frame starts the next log.
  void close() {
    if (is_idle()) {
      return;
    }
    if (!is_closing_) {
      if (in_transaction_) {
        add_frame(FrameKind::rollback);
      }
      // A `closed` frame vouches for all before it, so that must reach the disk first.
      write_pending();
      sync_file();
      add_frame(FrameKind::closed);
    }
    write_pending();
    sync_file();
    header_.previous_id = header_.id;
    header_.previous_end = position_.offset;
    header_.marks.replacements.clear();
    begin_log();
  }

  /// Gives back the memory that frames are encoded in, when they have all been written.
  void release_buffer() {
    if (pending_.empty()) {
      pending_ = {};
      encoder_ = {};
    }
  }

private:
  static constexpr std::uint64_t writeback_bytes = 16 << 20;

  /// A crashed writer may have left its log unsynced, and ending in the middle of a transaction.
  void follow_last_log() {
    io::FileSystem& fs = *options_.file_system;
    const std::string prefix = log_name_prefix(header_.location);
    std::string last;
    for (const io::DirectoryEntry& entry : fs.list(options_.directory)) {
      const auto name =
          entry.name.rfind(prefix, 0) == 0 ? parse_log_name(entry.name) : std::nullopt;
      if (name && name->sequence > header_.sequence) {
        header_.sequence = name->sequence;
        last = entry.name;
      }
    }
    const auto file =
        last.empty() ? nullptr : fs.try_open(options_.directory / last, io::OpenMode::read);
    if (!file) {
      return;
    }
    const auto result = read_header(*file);
    if (const auto* log = std::get_if<OpenedLog>(&result);
        log != nullptr && log->header.location == header_.location) {
      header_.previous_id = log->header.id;
      header_.previous_end = find_good_end(*file, log->header.id, log->start);
      unsynced_log_ = {file->path(), log->start};
    }
  }

  void sync_last_log(const io::Path& path, LogPosition start) {
    io::FileSystem& fs = *options_.file_system;
    if (const auto file = fs.try_open(path, io::OpenMode::read)) {
      sync_.sync(fs, *file, header_.previous_id, start);
    }
    fs.sync_directory(options_.directory);
  }

  void begin_log() {
    file_.reset();
    header_.id = LogId::random();
    ++header_.sequence;
    position_ = {encode_header(header_).size(), 0, 0};
    synced_ = position_;
    written_back_ = 0;
    is_named_ = is_closing_ = needs_sync_ = false;
  }

  /// A log has a whole, durable header from the moment that it has its name.
  void create_file() {
    io::FileSystem& fs = *options_.file_system;
    const io::Path path = options_.directory / log_file_name({header_.location, header_.sequence});
    if (unsynced_log_) {
      sync_last_log(unsynced_log_->first, unsynced_log_->second);
      unsynced_log_.reset();
    }
    if (!is_named_) {
      header_.created_nanos = system_nanos();
      const io::Path staged = options_.directory / ("." + path.filename().string());
      fs.remove(staged);
      const auto file = fs.open(staged, io::OpenMode::create_new);
      file->write_at(0, encode_header(header_));
      file->sync();
      fs.rename(staged, path);
      is_named_ = true;
    }
    fs.sync_directory(options_.directory);
    file_ = fs.open(path, io::OpenMode::write);
    opened_nanos_ = fs.monotonic_nanos();
  }

  void write_pending() {
    if (pending_.empty()) {
      return;
    }
    if (!file_) {
      create_file();
    }
    file_->write_at(position_.offset - pending_.size(), pending_.view());
    pending_.clear();
    if (position_.offset - written_back_ >= writeback_bytes) {
      file_->start_writeback(written_back_, position_.offset - written_back_);
      written_back_ = position_.offset;
    }
  }

  void sync_file() {
    if (!lost_from_) {
      const auto intact_end = sync_.sync(*options_.file_system, *file_, header_.id, synced_);
      lost_from_ = intact_end < position_.offset ? intact_end : std::nullopt;
    }
    if (lost_from_) {
      throw Error("a failed sync lost the rows from offset " + std::to_string(*lost_from_),
                  file_->path().string(), "start a new logger and log them again");
    }
    needs_sync_ = false;
    synced_ = position_;
  }

  LogFileOptions options_;
  LogHeader header_;
  std::unique_ptr<io::File> lock_;
  std::unique_ptr<io::File> file_;
  FrameEncoder encoder_;
  io::ByteBuffer pending_;
  LogPosition position_; ///< after the pending frames
  LogPosition synced_;
  LogSync sync_;
  std::optional<std::uint64_t> lost_from_;
  /// The log that another writer left, and where its frames start.
  std::optional<std::pair<io::Path, LogPosition>> unsynced_log_;
  std::uint64_t written_back_ = 0;
  std::uint64_t opened_nanos_ = 0;
  bool in_transaction_ = false;
  bool is_named_ = false;
  bool is_closing_ = false;
  bool needs_sync_ = false;
};

} // namespace tailrace::binlog
