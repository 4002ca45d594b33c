#pragma once

// What every generated logger is built on. The generated class adds the typed `log`.

#include <mutex>
#include <utility>

#include "tailrace/binlog/flusher.hpp"

namespace tailrace {

/// For a logger that one thread at a time uses.
struct SingleThreaded {
  void lock() {}
  void unlock() {}
};

/// For a logger that threads share. An open transaction keeps other threads' rows waiting.
using ThreadSafe = std::recursive_mutex;

/// Every failure is a tailrace::Error. When `log` throws, its row was not logged. When `flush`,
/// `sync` or `close` throws, the rows are kept and the call may be made again.
/// The destructor closes the log, and tells `on_error` if it cannot.
template <class Mutex> class Logger {
public:
  /// The rows logged while it is open appear together or not at all, in each partition.
  /// It rolls back unless committed, and must end on the thread that began it.
  class Transaction {
  public:
    Transaction(Transaction&& other) noexcept
        : logger_(std::exchange(other.logger_, nullptr)), lock_(std::move(other.lock_)) {}
    Transaction& operator=(Transaction&&) = delete;
    ~Transaction() { rollback(); }

    void commit() {
      if (logger_ == nullptr) {
        throw Error("the transaction has already ended");
      }
      end(Kind::commit);
    }
    void rollback() {
      if (logger_ != nullptr) {
        end(Kind::rollback);
      }
    }

  private:
    friend Logger;

    explicit Transaction(Logger& logger) : logger_(&logger), lock_(logger.mutex_) {
      logger.refuse_in_transaction("begin another");
      logger.row_kind_ = Kind::row_in_transaction;
      logger.transaction_start_ = logger.queue_.written();
    }

    void end(binlog::RowQueue::Kind marker) {
      std::exchange(logger_, nullptr)->end_transaction(marker);
      lock_.unlock();
    }

    Logger* logger_;
    std::unique_lock<Mutex> lock_;
  };

  /// Refuses a source that another writer has open.
  Logger(const binlog::LogDescription& description, const LoggerOptions& options)
      : table_(description.table.text()), when_full_(options.when_full),
        queue_(checked_buffer_bytes(options)),
        max_row_bytes_(std::min(queue_.max_payload_bytes(), binlog::max_row_bytes)),
        needed_time_(goes_by_day(description, options) ? description.time_column : std::nullopt),
        flusher_(queue_, make_drain(description, options), options) {}

  [[nodiscard]] Transaction transaction() { return Transaction(*this); }

  /// On return, every complete transaction survives the end of this process.
  void flush() { flusher_.flush(); }
  /// On return, every complete transaction survives a power loss.
  void sync() { flusher_.flush(&binlog::TableWriter::sync); }
  /// Syncs and ends the log. A later row starts the next.
  void close() {
    const std::lock_guard lock(mutex_);
    refuse_in_transaction("close the log");
    flusher_.flush(&binlog::TableWriter::close);
  }

protected:
  /// Takes one value for each column of the layout, of the types that RowEncoding names.
  template <class... Values> void log_row(const Values&... values) {
    // Lists and not folds, which Clang nests no deeper than 256.
    std::size_t column = 0;
    bool lacks_time = false;
    std::size_t size = 0;
    static_cast<void>(std::initializer_list<bool>{
        (lacks_time |= is_null(values) && needed_time_ == column, ++column,
         size += binlog::RowEncoding::size(values), true)...});
    if (lacks_time) {
      refuse("a row has no time, so it belongs to no day", "give it one, or set the partition");
    }
    const std::lock_guard lock(mutex_);
    char* out = size <= max_row_bytes_ ? queue_.try_add(row_kind_, size) : nullptr;
    if (out == nullptr) {
      out = make_room(size);
    }
    static_cast<void>(
        std::initializer_list<char*>{(out = binlog::RowEncoding::write(out, values))...});
    if (row_kind_ == Kind::row) {
      publish();
    }
  }

private:
  using Kind = binlog::RowQueue::Kind;

  template <class T> static bool is_null(const T& /*value*/) { return false; }
  template <class T> static bool is_null(const std::optional<T>& value) { return !value; }

  static std::size_t checked_buffer_bytes(const LoggerOptions& options) {
    if (options.buffer_bytes > (std::size_t{1} << 31U)) {
      throw Error("buffer_bytes is past the limit of 2 GiB");
    }
    return options.buffer_bytes;
  }

  static bool goes_by_day(const binlog::LogDescription& description, const LoggerOptions& options) {
    return options.partition.empty() && description.partitioning_columns > 0;
  }

  binlog::QueueDrain make_drain(const binlog::LogDescription& description,
                                const LoggerOptions& options) {
    if (binlog::is_side_fill(options.source)) {
      refuse("source names that start with ~ are kept for side-fills", "choose another");
    }
    const binlog::LogFileOptions& files = options;
    binlog::TableWriter writer(description, files);
    if (!goes_by_day(description, options)) {
      return {queue_, std::move(writer), options.partition};
    }
    if (!description.time_column || description.partitioning_columns != 1) {
      refuse("a row's partition cannot be told from its time", "set LoggerOptions::partition");
    }
    binlog::log_name_prefix({description.table, {"0000-00-00"}, options.source});
    // The days are not known yet, so a second such logger is refused by the source's first byte.
    source_lock_ =
        binlog::lock_source(options, description.table, 0, table_ + " source " + options.source);
    return {queue_, std::move(writer), std::nullopt};
  }

  [[noreturn, gnu::noinline]] void refuse(const std::string& cause, const std::string& remedy,
                                          std::error_code code = {}) const {
    throw Error(cause, table_, remedy, code);
  }

  void refuse_in_transaction(const std::string& action) const {
    if (row_kind_ != Kind::row) {
      refuse("cannot " + action + " while a transaction is open", "commit or roll it back first");
    }
  }

  void publish() {
    queue_.publish();
    flusher_.notice();
    if (queue_.written() >= next_hurry_) {
      next_hurry_ = queue_.written() + (queue_.capacity_bytes() / 4);
      flusher_.hurry();
    }
  }

  [[gnu::noinline]] char* make_room(std::size_t size) {
    if (size > max_row_bytes_) {
      refuse("a row takes " + std::to_string(size) + " bytes, past this logger's limit of " +
                 std::to_string(max_row_bytes_),
             "a row may take half of LoggerOptions::buffer_bytes, and at most 32 MiB");
    }
    publish(); // a transaction larger than the buffer goes out in parts
    if (when_full_ == WhenFull::fail) {
      refuse("the logger's buffer is full, so the row was not logged",
             "try again, or raise LoggerOptions::buffer_bytes",
             std::make_error_code(std::errc::no_buffer_space));
    }
    flusher_.flush();
    char* out = queue_.try_add(row_kind_, size);
    TAILRACE_ASSERT(out != nullptr);
    return out;
  }

  void end_transaction(Kind marker) {
    row_kind_ = Kind::row;
    if (marker == Kind::rollback) {
      queue_.drop_unpublished();
    }
    if (queue_.written() != transaction_start_) {
      const char* added = queue_.try_add(marker, 0);
      TAILRACE_ASSERT(added != nullptr);
      publish();
    }
  }

  std::string table_;
  WhenFull when_full_;
  Mutex mutex_;
  Kind row_kind_ = Kind::row;
  std::uint64_t transaction_start_ = 0;
  std::uint64_t next_hurry_ = 0;
  binlog::RowQueue queue_;
  std::size_t max_row_bytes_;
  std::optional<std::size_t> needed_time_;
  std::unique_ptr<io::File> source_lock_;
  binlog::Flusher flusher_;
};

} // namespace tailrace
