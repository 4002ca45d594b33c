// The newer dialect: LogFormat, flat with Column children, or nested with Encoding and Logger.

#include <algorithm>

#include "tailrace/schema/names.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

const Attribute* column_name(Reader& reader, const Element& element) {
  return element.name == "Column" ? reader.required(element, "name")
                                  : reader.required(element, "columnName", "name");
}

void apply_encoding(Reader& reader, FormatDraft& format, const Element& element) {
  const Attribute* name = column_name(reader, element);
  if (name == nullptr || reader.table.find_partitioning_column(name->value)) {
    return;
  }
  const auto kind = reader.choice(element.find("type"), {"normal", "ignore", "deleted"});
  const auto unit = reader.time_unit(element.find("precision", "timePrecision"));
  if (kind == 2U || reader.flag(element.find("deleted")).value_or(false)) {
    if (const auto type =
            reader.data_type(reader.required(element, "dataType", "deletedDataType"))) {
      format.columns.push_back({&element, name->value, std::nullopt, true, true, type, unit});
    }
  } else if (const auto position = reader.column(*name, name->value)) {
    ColumnDraft& column = format.columns[*position];
    if (std::exchange(column.element, &element) != format.element) {
      reader.error(element, name->value + " is listed twice", "list it once");
    }
    column.is_logged = kind != 1U && !reader.flag(element.find("ignore")).value_or(false);
    column.type = reader.data_type(element.find("dataType"), reader.table.columns[*position].type);
    column.unit = unit;
    if (const Attribute* old_name = element.find("renamedFrom")) {
      column.name = old_name->value;
    }
  }
}

/// The log's name for a column that the schema calls `name`.
std::optional<std::string> logged_name(Reader& reader, const FormatDraft& format,
                                       const Attribute* name) {
  if (name == nullptr || reader.table.find_partitioning_column(name->value)) {
    return std::nullopt;
  }
  const bool is_deleted = std::ranges::any_of(format.columns, [&](const ColumnDraft& column) {
    return column.is_deleted && column.name == name->value;
  });
  return is_deleted ? name->value : reader.column(*name, name->value).transform([&](std::size_t i) {
    return format.columns[i].name;
  });
}

void add_value(Reader& reader, const FormatDraft& format, LoggerDraft& logger,
               const Element& element) {
  const Attribute* name = column_name(reader, element);
  const auto logged = logged_name(reader, format, name);
  if (!logged) {
    return;
  }
  const auto target = reader.table.find_column(name->value);
  logger.values.push_back(
      {&element, *logged, element.find("source"), true,
       reader.data_type(element.find("inputType"),
                        target ? reader.table.columns[*target].type : binlog::Type{}),
       reader.time_unit(element.name == "Param" ? element.find("precision", "timePrecision")
                                                : element.find("inputPrecision")),
       reader.flag(element.find("constant")).value_or(false)});
}

/// `element` is a Logger, or the LogFormat itself.
void add_logger(Reader& reader, FormatDraft& format, const Element& element) {
  const auto kind = reader.choice(element.find("loggerType", "type"),
                                  {"NONE", "THREAD_UNSAFE", "THREAD_SAFE", "BUFFERED", "ENCODERS"});
  LoggerDraft logger{&element};
  if (const Attribute* name = element.find("loggerClass", "class")) {
    const std::string_view qualified = trimmed(name->value);
    logger.class_name = last_part(qualified);
    logger.package = qualified.contains('.') ? qualified.substr(0, qualified.rfind('.')) : "";
  }
  logger.is_thread_safe = reader.flag(element.find("threadSafe")).value_or(kind != 1U);
  logger.inputs = element.children_named("ObjectInput");
  logger.follows_values = reader.choice(element.find("argumentOrder"), {"table", "logger"}) == 1U;
  for (const Element* value :
       element.children_named(element.name == "Logger" ? "Param" : "Column")) {
    add_value(reader, format, logger, *value);
  }
  const Attribute* time = element.find("timePartitionColumn");
  if (const auto name = logged_name(reader, format, time)) {
    if (!format.partition_time.empty() && format.partition_time != *name) {
      reader.error(*time, "the loggers of one format must take the day from the same column");
    }
    format.partition_time = *name;
  }
  if (const Attribute* argument = element.find("columnPartitionArgument")) {
    reader.warning(*argument, "columnPartitionArgument has no effect",
                   "open a logger for each partition, with LoggerOptions::partition");
  }
  if (kind != 0U) {
    format.loggers.push_back(std::move(logger));
  }
}

} // namespace

FormatDraft draft_log_format(Reader& reader, const Element& element) {
  FormatDraft format{.element = &element, .columns = table_shaped_columns(reader.table, element)};
  for (const Element& child : element.children) {
    if (child.name == "Encoding" || child.name == "Column") {
      apply_encoding(reader, format, child);
    }
  }
  const auto nested = element.children_named("Logger");
  if (nested.empty() || element.find("loggerClass") != nullptr) {
    add_logger(reader, format, element);
  }
  for (const Element* logger : nested) {
    add_logger(reader, format, *logger);
  }
  return format;
}

} // namespace tailrace::schema::xml
