#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/ingest/files/local_clock.hpp"
#include "tailrace/ingest/files/number_text.hpp"
#include "tailrace/ingest/files/read_options.hpp"
#include "tailrace/ingest/files/time_text.hpp"

namespace tailrace::ingest {

/// A value that its column cannot take. Whoever knows the file says where the row is.
class BadCell : public Error {
public:
  BadCell(std::size_t row, std::string cause, std::string remedy = {})
      : Error(std::move(cause), "", std::move(remedy)), row_(row) {}

  std::size_t row() const { return row_; }

private:
  std::size_t row_;
};

/// Turns text into values of any column type, never rounding a whole number or guessing. Copies are
/// cheap; use each from one thread at a time.
class CellParser {
public:
  /// Times without an offset are in the options' zone, or else in `zone`.
  CellParser(const ReadOptions& options, const std::string& zone);

  /// Adds a row for each cell, or throws a BadCell. A cell without a data pointer is null.
  void parse(std::span<const std::string_view> cells, binlog::ColumnBuffer& out);

  /// These throw an Error whose cause is the rest of a sentence about the value.
  std::int64_t time_from_count(ExactNumber count) const;
  std::int64_t time_from_local(binlog::Int128 local_nanos);
  static std::int64_t time_from_utc(binlog::Int128 nanos);

  void set_decimal_mark(char mark) { decimal_mark_ = mark; }
  void set_array_delimiter(std::string delimiter) { array_delimiter_ = std::move(delimiter); }
  void set_zone(const std::string& zone) { clock_ = LocalClock(zone, clock_.repeated()); }

private:
  template <class Push>
  void each_cell(std::span<const std::string_view> cells, binlog::ColumnBuffer& out, Push push);
  template <class T> T read_number(std::string_view text, binlog::Type type) const;
  std::int64_t read_timestamp(std::string_view text);
  std::int32_t read_date(std::string_view text) const;
  void push_array(std::string_view text, binlog::ColumnBuffer& out);

  std::vector<std::string> nulls_;
  char decimal_mark_ = 0;
  DateOrder date_order_ = DateOrder::unknown;
  /// How many decimal places of the unit of bare numbers make a nanosecond.
  std::optional<int> time_unit_places_;
  std::string array_delimiter_ = ",";
  LocalClock clock_;
  std::map<std::string, LocalClock, std::less<>> named_clocks_;
};

/// Throws a BadCell for the first row of a String column that is not UTF-8.
void check_utf8(const binlog::ColumnView& strings);

} // namespace tailrace::ingest
