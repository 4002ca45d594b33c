#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/query/predicate.hpp"
#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::query {

/// Rows that are read column by column: a block, a row group, or what was computed. It never
/// changes, and any number of threads may read it.
class RowSource {
public:
  virtual ~RowSource() = default;

  virtual std::size_t rows() const = 0;
  /// `count` rows from `first`, valid while this and the result both are.
  virtual storage::MappedColumn read(Field field, std::size_t first, std::size_t count) const = 0;
  /// A column of one row, when all rows are known to have its value.
  virtual std::optional<binlog::ColumnView> constant(Field /*field*/) const { return {}; }
  virtual storage::Bounds bounds(Field /*field*/) const { return storage::Bounds::unknown(); }
  /// When not null, this only stands for the result, and `rows` was a guess.
  virtual std::shared_ptr<const RowSource> load() const { return nullptr; }
};

/// Rows in memory. There is a column for each field; those that nobody reads may be empty.
std::shared_ptr<const RowSource> memory_rows(std::vector<storage::MappedColumn> columns,
                                             std::size_t rows);

/// Rows that each thread that scans them makes for itself, and frees again. `bounds` tells
/// what is known of them before that.
std::shared_ptr<const RowSource>
deferred_rows(std::size_t guessed_rows, std::function<std::shared_ptr<const RowSource>()> make,
              std::function<storage::Bounds(Field)> bounds = {});

/// The memory that the rows take, with their whole dictionary.
std::uint64_t size_bytes_of(const binlog::ColumnView& column);

/// The listed rows of plain text, as codes into it.
storage::MappedColumn coded_rows(const storage::MappedColumn& text,
                                 std::vector<std::uint32_t> rows);

/// A column that owns the buffer.
storage::MappedColumn own_column(binlog::ColumnBuffer buffer);

/// A string as a column of one row.
storage::MappedColumn text_value(std::string_view text);

/// `rows` copies of the one row of `value`, which must outlive the result.
storage::MappedColumn repeat_value(const binlog::ColumnView& value, std::size_t rows);

} // namespace tailrace::query
