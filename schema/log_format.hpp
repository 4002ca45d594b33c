#pragma once

// How a table's rows travel: what a logger takes, what its log holds, and what the listener makes
// of that.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/schema/expression/expression.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

struct LoggerInput {
  std::string name;
  /// Empty for an object of an application's class.
  std::optional<binlog::Type> type;
  /// Given once, to the constructor.
  bool is_constant = false;
};

struct Logger {
  /// The C++ namespaces from the outside in, then the class.
  std::vector<std::string> name;
  bool is_thread_safe = false;
  std::vector<LoggerInput> inputs;
  /// One for each log column. Their variables are the inputs.
  std::vector<Expression> values;

  bool reads_input(std::size_t number) const;
};

/// A log column that counts time since 1970.
struct LoggedTime {
  std::size_t column = 0;
  binlog::TimeUnit unit = binlog::TimeUnit::nanos;
};

struct LogFormat {
  binlog::LogLayout layout;
  /// One for each of `Table::columns`, of its type. Their variables are the log's columns.
  std::vector<Expression> setters;
  /// Its day is the partition of a row that is given none.
  std::optional<LoggedTime> partition_time;
  std::vector<Logger> loggers;
};

/// The table-shaped format, and then the declared ones by number. The table must come from XML.
const std::vector<LogFormat>& log_formats(const Table& table);

/// The stored columns, in order, with times in nanoseconds.
binlog::LogLayout table_shaped_layout(const Table& table);

/// The log column that a setter only reads as a DateTime, if that is all it does.
std::optional<LoggedTime> logged_time_of(const Expression& setter);

} // namespace tailrace::schema
