#pragma once

// A log format as any of the schema dialects states it, before its expressions are typed.

#include <optional>
#include <string>
#include <vector>

#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema::xml {

struct ColumnDraft {
  const Element* element = nullptr;
  /// In the log.
  std::string name;
  /// The table column that it fills, if any.
  std::optional<std::size_t> target;
  bool is_logged = true;
  /// Dropped by the listener on purpose.
  bool is_deleted = false;
  /// What the log holds. Empty means the target's type.
  std::optional<binlog::Type> type;
  std::optional<binlog::TimeUnit> unit;
  const Attribute* db_setter = nullptr;
};

/// How one logger fills one log column. Without a setter, from the input of the same name.
struct ValueDraft {
  const Element* element = nullptr;
  std::string name;
  const Attribute* setter = nullptr;
  /// A setter that only names an object means the object's member of the column's name.
  bool picks_member = false;
  std::optional<binlog::Type> input_type;
  /// Of an integer that is logged as a time.
  std::optional<binlog::TimeUnit> input_unit;
  bool is_constant = false;
};

struct LoggerDraft {
  const Element* element = nullptr;
  /// As Java writes them. Either may be empty.
  std::string package;
  std::string class_name;
  bool is_thread_safe = false;
  std::vector<const Element*> inputs;
  /// Whether a column that no input or setter feeds gets an input of its own.
  bool adds_inputs = true;
  /// Whether those added inputs start with the columns of `values`, in that order.
  bool follows_values = false;
  std::vector<ValueDraft> values;
};

struct FormatDraft {
  const Element* element = nullptr;
  std::int32_t number = binlog::table_shaped_format;
  std::vector<ColumnDraft> columns;
  /// The log column that says which day a row is in, when it is not the table's time column.
  std::string partition_time;
  std::vector<LoggerDraft> loggers;
};

/// The number of a LogFormat, LoggerListener, Listener or Logger; nothing for another element.
std::optional<std::int32_t> format_number(Reader& reader, const Element& element);

/// Every stored column, logged as it is.
std::vector<ColumnDraft> table_shaped_columns(const Table& table, const Element& element);

/// From the LoggerListener, Listener and Logger elements that share a number.
FormatDraft draft_logger_listener(Reader& reader, const std::vector<const Element*>& elements);
/// From a LogFormat element.
FormatDraft draft_log_format(Reader& reader, const Element& element);

/// The layout and the setters. It settles the type and unit of each column of the draft.
LogFormat build_listener(Reader& reader, FormatDraft& draft);
Logger build_logger(Reader& reader, const FormatDraft& format, const LoggerDraft& draft);

} // namespace tailrace::schema::xml
