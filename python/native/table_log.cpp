#include "tailrace/python/native/table_log.hpp"

#include <csignal>

#include "tailrace/binlog/logger_options.hpp"
#include "tailrace/binlog/row_encoding.hpp"
#include "tailrace/ingest/files/arrow_batch.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::python {
namespace {

using binlog::Transaction;

constexpr std::size_t max_waiting_bytes = 4 << 20;
/// A slice stays in the cache from its conversion until it is written.
constexpr std::size_t slice_cells = 1 << 16;
constexpr std::int64_t min_slice_rows = 4096;
constexpr std::size_t max_unwritten_bytes = 256 << 10;
/// An encoder remembers every partition that it has seen, and refuses too many.
constexpr std::size_t partitions_per_encoder = 1000;
constexpr std::chrono::milliseconds retry_interval(100);

std::optional<binlog::Partition> given_partition(const schema::Table& table,
                                                 const ingest::ReadOptions& reading) {
  return reading.partition.transform(
      [&](const std::string& text) { return schema::parse_partition(table, text); });
}

void report(const std::exception& failure) { LoggerOptions().on_error(Error(failure.what())); }

} // namespace

TableLog::TableLog(schema::Table table, TableLogOptions options)
    : table_(std::move(table)), options_(std::move(options)),
      partition_(given_partition(table_, options_.reading)), columns_(table_, {}, ""),
      parser_(options_.reading, "UTC") {
  const std::string& source = options_.files.source;
  if (binlog::is_side_fill(source)) {
    throw Error("source names that start with ~ are kept for side-fills", source, "choose another");
  }
  encoder_.emplace(table_, options_.files);
  if (partition_ || table_.partitioning_columns.empty()) {
    encoder_->writer().open(partition_.value_or(binlog::Partition()));
  } else {
    binlog::log_name_prefix({table_.name, {"0000-00-00"}, source});
    // As a generated logger does, whose partitions are not known yet either.
    source_lock_ = binlog::lock_source(options_.files, table_.name, 0,
                                       table_.name.text() + " source " + source);
  }
  for (const schema::Column& column : table_.columns) {
    buffers_.emplace_back(column.type);
  }
  if (options_.flush_interval.count() > 0) {
    flusher_ = std::jthread([this](const std::stop_token& stop) { flush_in_background(stop); });
  }
}

TableLog::~TableLog() {
  try {
    close_now();
  } catch (const std::exception& failure) {
    report(Error(std::string("the last rows may be lost: ") + failure.what()));
  }
}

std::optional<std::size_t> TableLog::routing_column() const {
  if (partition_ || table_.partitioning_columns.empty()) {
    return std::nullopt;
  }
  if (!table_.time_column || !schema::is_partitioned_by_day(table_)) {
    throw Error("a row's partition cannot be told from its time", table_.name.text(),
                "give the Logger a partition");
  }
  return table_.time_column;
}

void TableLog::require_open() const {
  if (is_closed_) {
    throw Error("the logger is closed", table_.name.text());
  }
}

bool TableLog::try_append(std::string_view row, bool even_if_full) {
  const std::scoped_lock lock(waiting_mutex_);
  require_open();
  if (waiting_.bytes.size() >= max_waiting_bytes && !even_if_full) {
    return false;
  }
  waiting_.starts.push_back(waiting_.bytes.size());
  waiting_.bytes.append(row);
  if (!std::exchange(has_work_, true)) {
    woken_.notify_one();
  }
  return true;
}

bool TableLog::try_log(std::string_view row) {
  const std::unique_lock turn(turn_, std::try_to_lock);
  return turn && try_append(row, false);
}

void TableLog::log(std::string_view row) {
  const std::scoped_lock turn(turn_);
  if (!try_append(row, false)) {
    flush();
    try_append(row, true);
  }
}

void TableLog::add(const ArrowSchema& schema, const ArrowArray& batch, std::uint64_t first_row) {
  TAILRACE_ASSERT(transaction_thread_ == std::this_thread::get_id());
  const std::string origin = table_.name.text();
  const auto match =
      ingest::match_whole(columns_, ingest::ArrowBatch(schema, batch, origin, first_row));
  const ingest::RowBuilder builder(table_, columns_, parser_);
  const auto step = std::max<std::int64_t>(min_slice_rows, slice_cells / table_.columns.size());
  for (std::int64_t first = 0; first < batch.length; first += step) {
    ArrowArray slice = batch;
    slice.offset += first;
    slice.length = std::min(step, batch.length - first);
    const ingest::ArrowBatch source(schema, slice, origin, first_row + first);
    const ingest::BuiltRows built = builder.build(source, match, partition_);

    const std::scoped_lock lock(writer_mutex_);
    require_open();
    unwritten_bytes_ > max_unwritten_bytes ? write_out() : drain(Transaction::more);
    encoder_->add(built.rows, partition_, Transaction::more);
    for (const binlog::ColumnView& column : built.rows.columns) {
      unwritten_bytes_ += binlog::plain_bytes(column);
    }
  }
}

void TableLog::begin() {
  std::unique_lock turn(turn_);
  if (depth_ == 0) {
    const std::scoped_lock lock(writer_mutex_);
    require_open();
    drain(Transaction::commit);
    drained_as_ = Transaction::more;
    transaction_thread_ = std::this_thread::get_id();
    is_spoiled_ = false;
  }
  ++depth_;
  turn.release();
}

/// Takes over the hold that `begin` left.
std::unique_lock<std::recursive_mutex> TableLog::end_turn() {
  if (transaction_thread_ != std::this_thread::get_id()) {
    throw Error("a transaction must end on the thread that began it", table_.name.text());
  }
  if (--depth_ == 0) {
    transaction_thread_ = std::thread::id();
  }
  return {turn_, std::adopt_lock};
}

void TableLog::commit() {
  const auto turn = end_turn();
  if (depth_ > 0) {
    return;
  }
  const std::scoped_lock lock(writer_mutex_);
  require_open();
  try {
    if (is_spoiled_) {
      throw Error("a part of the transaction failed, so all of it was rolled back",
                  table_.name.text());
    }
    drain(Transaction::commit);
  } catch (...) {
    void_transaction();
    throw;
  }
  encoder_->writer().commit();
  drained_as_ = Transaction::commit;
  notice();
}

void TableLog::rollback() {
  const auto turn = end_turn();
  is_spoiled_ = true;
  const std::scoped_lock lock(writer_mutex_);
  if (depth_ == 0 && !is_closed_) {
    void_transaction();
  }
}

void TableLog::void_transaction() {
  draining_ = {};
  {
    const std::scoped_lock lock(waiting_mutex_);
    waiting_ = {};
  }
  encoder_->writer().rollback();
  drained_as_ = Transaction::commit;
  notice();
}

void TableLog::notice() {
  const std::scoped_lock lock(waiting_mutex_);
  if (!std::exchange(has_work_, true)) {
    woken_.notify_one();
  }
}

void TableLog::drain(Transaction transaction) {
  if (drained_as_ == Transaction::commit &&
      encoder_->rows_added().size() > partitions_per_encoder) {
    encoder_->writer().close();
    encoder_.emplace(table_, options_.files);
  }
  // The rows that an earlier call could not take come first.
  for (const bool is_last : {false, true}) {
    if (is_last) {
      const std::scoped_lock lock(waiting_mutex_);
      std::swap(waiting_, draining_);
    }
    if (draining_.starts.empty()) {
      continue;
    }
    std::vector<const char*> cursors;
    for (const std::size_t start : draining_.starts) {
      cursors.push_back(draining_.bytes.data() + start);
    }
    ingest::TableRows rows{.count = cursors.size()};
    for (binlog::ColumnBuffer& buffer : buffers_) {
      buffer.clear();
      binlog::RowEncoding::read(cursors, buffer);
      rows.columns.push_back(buffer.view());
    }
    if (unwritten_bytes_ > max_waiting_bytes) {
      encoder_->writer().flush();
      unwritten_bytes_ = 0;
    }
    encoder_->add(rows, partition_, is_last ? transaction : drained_as_);
    unwritten_bytes_ += draining_.bytes.size();
    draining_.bytes.clear();
    draining_.starts.clear();
  }
}

void TableLog::write_out() {
  drain(drained_as_);
  encoder_->writer().flush();
  unwritten_bytes_ = 0;
}

void TableLog::flush() {
  const std::scoped_lock lock(writer_mutex_);
  if (!is_closed_) {
    write_out();
  }
}

void TableLog::sync() {
  const std::scoped_lock lock(writer_mutex_);
  if (!is_closed_) {
    write_out();
    encoder_->writer().sync();
  }
}

void TableLog::close() {
  const std::scoped_lock turn(turn_);
  if (depth_ > 0) {
    throw Error("cannot close the log while a transaction is open", table_.name.text(),
                "leave it first");
  }
  close_now();
}

void TableLog::close_now() {
  const std::scoped_lock lock(writer_mutex_);
  if (is_closed_.exchange(true)) {
    return;
  }
  try {
    write_out();
    encoder_->writer().close();
  } catch (...) {
    is_closed_ = false;
    throw;
  }
  source_lock_.reset();
  flusher_.request_stop();
}

void TableLog::flush_in_background(const std::stop_token& stop) {
  // The application's signals are not ours to receive.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  bool is_failing = false;
  std::unique_lock lock(waiting_mutex_);
  while (woken_.wait(lock, stop, [&] { return has_work_ || is_failing; }) &&
         !stop.stop_requested()) {
    const std::chrono::microseconds pause = is_failing ? retry_interval : options_.flush_interval;
    woken_.wait_for(lock, stop, pause, [] { return false; });
    has_work_ = false;
    lock.unlock();
    try {
      flush();
      is_failing = false;
    } catch (const std::exception& failure) {
      if (!std::exchange(is_failing, true)) {
        report(failure);
      }
    }
    lock.lock();
  }
}

} // namespace tailrace::python
