#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "tailrace/ingest/files/batch_encoder.hpp"
#include "tailrace/ingest/files/row_builder.hpp"

namespace tailrace::python {

struct TableLogOptions {
  binlog::LogFileOptions files;
  /// Its partition, time zone and time unit count.
  ingest::ReadOptions reading;
  /// Zero means no flushing thread.
  std::chrono::microseconds flush_interval{};
};

/// One source's logs of a table, which take single rows and Arrow batches in the order given. It
/// knows nothing of Python. Any thread may call it, and an open transaction keeps the others
/// waiting.
///
/// When `log` throws, its row was not logged. When `flush`, `sync` or `close` throws, the rows are
/// kept and the call may be made again.
class TableLog {
public:
  TableLog(schema::Table table, TableLogOptions options);
  TableLog(const TableLog&) = delete;
  TableLog& operator=(const TableLog&) = delete;
  ~TableLog();

  const schema::Table& table() const { return table_; }
  const ingest::CellParser& parser() const { return parser_; }
  /// The column that decides a single row's partition, if one does. Throws when nothing does.
  std::optional<std::size_t> routing_column() const;

  /// Takes a row in `binlog::RowEncoding`.
  void log(std::string_view row);
  /// The same, unless it would have to wait.
  bool try_log(std::string_view row);
  /// Needs an open transaction, which must be rolled back if this throws. Messages count rows from
  /// `first_row`.
  void add(const ArrowSchema& schema, const ArrowArray& batch, std::uint64_t first_row);

  /// A transaction inside another is part of it: rolling it back makes the outer commit fail.
  void begin();
  /// When it throws, the transaction has been rolled back.
  void commit();
  void rollback();

  void flush();
  void sync();
  /// Waits for another thread's transaction.
  void close();
  /// Voids an open transaction.
  void close_now();

private:
  struct Rows {
    io::ByteBuffer bytes;
    std::vector<std::size_t> starts;
  };

  bool try_append(std::string_view row, bool even_if_full);
  void require_open() const;
  std::unique_lock<std::recursive_mutex> end_turn();
  void notice();
  void flush_in_background(const std::stop_token& stop);
  /// These need `writer_mutex_`.
  void drain(binlog::Transaction transaction);
  void write_out();
  void void_transaction();

  const schema::Table table_;
  const TableLogOptions options_;
  const std::optional<binlog::Partition> partition_;
  const ingest::ColumnMap columns_;
  const ingest::CellParser parser_;

  /// Held for a call that adds rows, or for a whole transaction. It is taken first.
  std::recursive_mutex turn_;
  std::atomic<std::thread::id> transaction_thread_;
  std::size_t depth_ = 0;
  bool is_spoiled_ = false;

  std::mutex writer_mutex_;
  std::unique_ptr<io::File> source_lock_;
  std::optional<ingest::BatchEncoder> encoder_;
  /// What rows that have been drained become.
  binlog::Transaction drained_as_ = binlog::Transaction::commit;
  Rows draining_;
  std::vector<binlog::ColumnBuffer> buffers_;
  std::size_t unwritten_bytes_ = 0;

  /// Taken last.
  std::mutex waiting_mutex_;
  Rows waiting_;
  bool has_work_ = false;
  std::atomic<bool> is_closed_ = false;
  std::condition_variable_any woken_;
  std::jthread flusher_;
};

} // namespace tailrace::python
