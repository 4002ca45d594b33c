#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// Runs the rules of a table's `Validator` over the rows of one partition. The table must outlive
/// it. Use it from one thread at a time.
class Validation {
public:
  explicit Validation(const Table& table);
  Validation(const Validation&) = delete;
  Validation& operator=(const Validation&) = delete;
  ~Validation();

  bool has_rules() const;
  /// The columns that the rules read, as ascending positions in `Table::columns`.
  const std::vector<std::size_t>& columns() const;
  /// Takes the next rows in stored order: their `_source`, and a view for each of `columns`. Rules
  /// about order compare a row with the one before it of the same source and group.
  void add(const binlog::ColumnView& sources, std::span<const binlog::ColumnView> values);
  /// Makes the next row of each source and group the first, as at the start of a sorted file.
  void restart_order();
  /// One sentence for each rule that the rows so far break.
  std::vector<std::string> failures() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::schema
