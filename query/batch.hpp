#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tailrace/query/relation.hpp"

namespace tailrace::query {

/// A ScanUnit with its filter applied: a window from its first passing row to its last, and which
/// rows in it pass. A column is read when it is first asked for. One thread may use it at a time.
class Batch {
public:
  explicit Batch(const ScanUnit& unit);

  /// The rows in the window, which is the length of every column.
  std::size_t rows() const { return rows_; }
  /// The row of the source that the window starts with.
  std::size_t first() const { return first_; }
  /// How many of them pass.
  std::size_t count() const { return selection_.empty() ? rows_ : selection_.size(); }
  /// Their `count` positions in the window, ascending. Null when all pass.
  const std::uint32_t* selection() const {
    return selection_.empty() ? nullptr : selection_.data();
  }
  /// The same, listed in any case.
  std::vector<std::uint32_t> passing_rows() const;
  /// The position of passing row number `index`.
  std::size_t row(std::size_t index) const {
    return selection_.empty() ? index : selection_[index];
  }

  /// Valid while this is.
  binlog::ColumnView column(Field field);
  std::vector<binlog::ColumnView> columns(std::span<const Field> fields);
  /// A column of one row, when all rows are known to have its value.
  std::optional<binlog::ColumnView> constant(Field field) const {
    return field == counted_ ? std::nullopt : source_->constant(field);
  }

private:
  struct Window {
    std::size_t first = 0;
    storage::MappedColumn column;
  };

  void apply(const Predicate& predicate);
  void keep(std::span<const index::PositionRange> ranges, bool has_tests);
  void keep(Mask passes);
  bool is_cheap(const Predicate& hint);
  void count_equal_rows(const Counting& counting);

  std::shared_ptr<const RowSource> source_;
  std::size_t first_ = 0;
  std::size_t rows_ = 0;
  Mask mask_; ///< of the window; empty while all pass
  std::vector<std::uint32_t> selection_;
  std::map<Field, Window> columns_;
  std::optional<Field> counted_;
};

} // namespace tailrace::query
