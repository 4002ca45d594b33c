#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tailrace/binlog/row_encoding.hpp"
#include "tailrace/binlog/row_queue.hpp"
#include "tailrace/binlog/table_writer.hpp"

namespace tailrace::binlog {

/// The reading side of a logger's queue: turns its rows into frames. Use it from one thread at a
/// time. When a call fails, no row is lost or doubled, and the next call tries again.
class QueueDrain {
public:
  /// Without a partition, each row goes to its day.
  QueueDrain(RowQueue& queue, TableWriter writer, std::optional<Partition> partition)
      : queue_(&queue), writer_(std::move(writer)), partition_(std::move(partition)) {
    for (const LogColumn& column : writer_.description().layout.columns) {
      columns_.emplace_back(column.type);
    }
    views_.resize(columns_.size());
    if (partition_) {
      writer_.open(*partition_);
    }
  }

  TableWriter& writer() { return writer_; }

  /// Hands every published row to the operating system.
  void flush() {
    const std::uint64_t end = queue_->published();
    do {
      take_batch(end);
      writer_.flush();
    } while (queue_->read() < end);
  }

private:
  static constexpr std::size_t batch_bytes = 512 << 10;

  /// A frame holds whole transactions, or a part of one, but never both: rows that are complete
  /// must not wait for, or be voided with, rows that are not.
  void take_batch(std::uint64_t end) {
    using Kind = RowQueue::Kind;
    const std::uint64_t start = queue_->read();
    std::uint64_t position = start;
    std::uint64_t complete_end = start;
    std::size_t complete_rows = 0;
    cursors_.clear();
    while (position < end && position - start < batch_bytes && cursors_.size() < max_frame_rows) {
      const RowQueue::Entry entry = queue_->entry_at(position);
      if (entry.kind == Kind::rollback) {
        if (complete_end != start) {
          break;
        }
        writer_.rollback();
        queue_->release(entry.end);
        return;
      }
      position = entry.end;
      if (entry.kind == Kind::row || entry.kind == Kind::row_in_transaction) {
        cursors_.push_back(entry.payload);
      }
      if (entry.kind == Kind::row || entry.kind == Kind::commit) {
        complete_end = position;
        complete_rows = cursors_.size();
      }
    }
    if (complete_end != start) {
      cursors_.resize(complete_rows);
      write(Transaction::commit);
      queue_->release(complete_end);
    } else if (position != start) {
      write(Transaction::more);
      queue_->release(position);
    }
  }

  void write(Transaction transaction) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].clear();
      RowEncoding::read(cursors_, columns_[i]);
      views_[i] = columns_[i].view();
    }
    if (partition_) {
      writer_.add(*partition_, views_, cursors_.size(), transaction);
    } else {
      writer_.add_by_day(views_, cursors_.size(), transaction);
    }
  }

  RowQueue* queue_;
  TableWriter writer_;
  std::optional<Partition> partition_;
  std::vector<const char*> cursors_;
  std::vector<ColumnBuffer> columns_;
  std::vector<ColumnView> views_;
};

} // namespace tailrace::binlog
