#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/binlog/log_writer.hpp"

namespace tailrace::binlog {

/// What a writer needs to know of a table. Generated loggers carry one; imports derive one.
struct LogDescription {
  TableName table;
  LogLayout layout;
  std::size_t partitioning_columns = 0;
  /// The log column whose day is a row's partition when none is given: a timestamp, or a 64-bit
  /// count of `time_unit` since 1970.
  std::optional<std::size_t> time_column;
  TimeUnit time_unit = TimeUnit::nanos;
  DayCalendar calendar;
};

enum class Transaction : std::uint8_t { commit, more };

/// Writes batches of columns to the logs of one table and source, whatever their partitions.
/// A transaction is all or nothing within each partition. Use it from one thread at a time.
///
/// A call that fails either took none of its rows (`add`) or keeps them for the next try (`flush`,
/// `sync` and `close`). Nothing is written on destruction.
class TableWriter {
public:
  /// Gives the marks for the first log of a partition.
  using MarkSource = std::function<ImportMarks(const Partition&)>;

  TableWriter(LogDescription description, LogFileOptions options, MarkSource marks = {})
      : description_(std::move(description)), options_(std::move(options)),
        marks_(std::move(marks)) {
    if (options_.source.empty()) {
      throw Error("the source name is empty", description_.table.text(),
                  "name this writer, for example after its host and process");
    }
  }

  const LogDescription& description() const { return description_; }

  /// Claims a partition now rather than with its first row.
  void open(const Partition& partition) { writer_for(partition); }

  /// Encodes rows for one partition. `columns` has a view for each column of the layout.
  /// `Transaction::commit` also ends the transaction in every other partition.
  void add(const Partition& partition, const std::vector<ColumnView>& columns, std::size_t rows,
           Transaction transaction) {
    finish_failed_writes();
    const std::vector<std::size_t> cuts = frame_sizes(columns, rows);
    add_frames(writer_for(partition), columns, cuts, transaction);
    if (transaction == Transaction::commit) {
      commit();
    }
  }

  /// The same, with each row in the partition of its time column's day.
  void add_by_day(const std::vector<ColumnView>& columns, std::size_t rows,
                  Transaction transaction) {
    const auto days = rows_by_day(columns.at(description_.time_column.value()), rows);
    if (days.size() == 1) {
      add({DayCalendar::day_text(days.begin()->first)}, columns, rows, transaction);
      return;
    }
    finish_failed_writes();
    frame_sizes(columns, rows);
    for (const auto& day : days) {
      writer_for({DayCalendar::day_text(day.first)});
    }
    for (const auto& [day, picked] : days) {
      std::vector<ColumnBuffer> buffers;
      std::vector<ColumnView> views;
      for (const ColumnView& column : columns) {
        buffers.emplace_back(column.type).gather(column, picked.data(), picked.size());
        views.push_back(buffers.back().view());
      }
      add_frames(writer_for({DayCalendar::day_text(day)}), views, frame_sizes(views, picked.size()),
                 transaction);
    }
    if (transaction == Transaction::commit) {
      commit();
    }
  }

  void commit() { end_transaction(FrameKind::commit); }
  void rollback() { end_transaction(FrameKind::rollback); }

  /// Hands everything to the operating system, and lets go of partitions whose log has rolled.
  void flush() {
    each_writer(&LogWriter::flush);
    while (writers_.size() > max_open_partitions && close_oldest()) {
    }
    for (auto next = writers_.begin(); next != writers_.end();) {
      const bool is_done = next->second.writer.is_idle() && next->second.last_use != uses_;
      if (uses_ - next->second.last_use > max_open_partitions) {
        next->second.writer.release_buffer();
      }
      next = is_done ? writers_.erase(next) : std::next(next);
    }
  }
  void sync() { each_writer(&LogWriter::sync); }
  /// Ends and syncs every log. Voids an open transaction.
  void close() {
    each_writer(&LogWriter::close);
    writers_.clear();
  }

private:
  /// Each takes two descriptors. More stay open only while a transaction spans them.
  static constexpr std::size_t max_open_partitions = 32;
  /// A frame of this size stays in the reader's cache from its read to its last use.
  static constexpr std::size_t target_frame_bytes = 512 << 10;

  struct OpenPartition {
    LogWriter writer;
    std::uint64_t last_use = 0;
  };

  LogWriter& writer_for(const Partition& partition) {
    auto found = writers_.find(partition);
    if (found == writers_.end()) {
      if (partition.size() != description_.partitioning_columns) {
        throw Error("the table has " + std::to_string(description_.partitioning_columns) +
                        " partitioning columns, and the partition given has " +
                        std::to_string(partition.size()) + " values",
                    description_.table.text());
      }
      LogWriter writer(options_, description_.table, partition, description_.layout,
                       marks_ ? marks_(partition) : ImportMarks{});
      found = writers_.emplace(partition, OpenPartition{std::move(writer)}).first;
    }
    found->second.last_use = ++uses_;
    return found->second.writer;
  }

  /// Tries every writer, so that one that fails does not hold up the others.
  void each_writer(void (LogWriter::*step)()) {
    std::exception_ptr failure;
    for (auto& entry : writers_) {
      try {
        (entry.second.writer.*step)();
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
    has_failed_ = failure != nullptr;
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  void finish_failed_writes() {
    if (has_failed_) {
      each_writer(&LogWriter::flush);
    }
  }

  bool close_oldest() {
    auto oldest = writers_.end();
    for (auto next = writers_.begin(); next != writers_.end(); ++next) {
      if (!next->second.writer.in_transaction() &&
          (oldest == writers_.end() || next->second.last_use < oldest->second.last_use)) {
        oldest = next;
      }
    }
    if (oldest == writers_.end()) {
      return false;
    }
    has_failed_ = true;
    oldest->second.writer.close();
    has_failed_ = false;
    writers_.erase(oldest);
    return true;
  }

  void end_transaction(FrameKind kind) {
    for (auto& entry : writers_) {
      if (entry.second.writer.in_transaction()) {
        entry.second.writer.add_frame(kind);
      }
    }
  }

  static std::size_t slice_bytes(const std::vector<ColumnView>& columns, std::size_t first,
                                 std::size_t rows) {
    std::size_t size = 0;
    for (const ColumnView& column : columns) {
      size += plain_bytes(column.slice(first, rows));
    }
    return size;
  }

  /// How many rows go in each frame. Refuses a row that is too large for one.
  std::vector<std::size_t> frame_sizes(const std::vector<ColumnView>& columns,
                                       std::size_t rows) const {
    TAILRACE_ASSERT(columns.size() == description_.layout.columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      TAILRACE_ASSERT(columns[i].type == description_.layout.columns[i].type);
      TAILRACE_ASSERT(columns[i].rows == rows);
    }
    std::vector<std::size_t> sizes;
    for (std::size_t first = 0; first < rows; first += sizes.back()) {
      std::size_t count = std::min(rows - first, max_frame_rows);
      std::size_t size = slice_bytes(columns, first, count);
      while (count > 1 && size > 2 * target_frame_bytes) {
        count = std::max<std::size_t>(1, count * target_frame_bytes / size);
        size = slice_bytes(columns, first, count);
      }
      if (size > max_frame_bytes) {
        throw Error("a row takes " + std::to_string(size) + " bytes, past the limit of 64 MiB",
                    description_.table.text());
      }
      sizes.push_back(count);
    }
    return sizes;
  }

  static void add_frames(LogWriter& writer, const std::vector<ColumnView>& columns,
                         const std::vector<std::size_t>& sizes, Transaction transaction) {
    std::vector<ColumnView> slices(columns.size());
    std::size_t first = 0;
    for (const std::size_t& rows : sizes) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        slices[i] = columns[i].slice(first, rows);
      }
      const bool ends = transaction == Transaction::commit && &rows == &sizes.back();
      writer.add_frame(ends ? FrameKind::commit : FrameKind::more, slices.data(), rows);
      first += rows;
    }
  }

  /// The rows of each day. When there is one day, its list is left empty.
  std::map<std::int64_t, std::vector<std::size_t>> rows_by_day(const ColumnView& times,
                                                               std::size_t rows) const {
    std::int64_t low = std::numeric_limits<std::int64_t>::max();
    std::int64_t high = std::numeric_limits<std::int64_t>::min();
    for (std::size_t row = 0; row < rows; ++row) {
      if (times.is_null(row)) {
        throw Error("a row has no time, so it belongs to no day", description_.table.text(),
                    "give it a time, or name the partition");
      }
      low = std::min(low, times.at<std::int64_t>(row));
      high = std::max(high, times.at<std::int64_t>(row));
    }
    std::map<std::int64_t, std::vector<std::size_t>> days;
    if (rows == 0) {
      return days;
    }
    const std::int64_t per_second = 1'000'000'000 / nanos_per(description_.time_unit);
    const auto seconds = [&](std::int64_t time) {
      constexpr std::int64_t bound = std::int64_t{1} << 37U; // keeps the sums below in range
      return std::clamp(floor_divide(time, per_second), -bound, bound);
    };
    DayCalendar::Span span = description_.calendar.span_of(seconds(low));
    std::vector<std::size_t>* picked = &days[span.day];
    for (std::size_t row = seconds(high) < span.end_second ? rows : 0; row < rows; ++row) {
      const std::int64_t second = seconds(times.at<std::int64_t>(row));
      if (second < span.first_second || second >= span.end_second) {
        span = description_.calendar.span_of(second);
        picked = &days[span.day];
      }
      picked->push_back(row);
    }
    return days;
  }

  LogDescription description_;
  LogFileOptions options_;
  MarkSource marks_;
  std::map<Partition, OpenPartition> writers_;
  std::uint64_t uses_ = 0;
  bool has_failed_ = false;
};

} // namespace tailrace::binlog
