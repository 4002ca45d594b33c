// The older dialect: LoggerListener, or a Listener with Loggers of the same logFormat.

#include <algorithm>

#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

using binlog::Scalar;
using binlog::Type;

bool says(const Attribute* attribute, std::string_view word) {
  return attribute != nullptr && same_name(trimmed(attribute->value), word);
}

std::string text_of(const Attribute* attribute) {
  return attribute == nullptr ? "" : std::string(trimmed(attribute->value));
}

/// A Blob stands for a value that Deephaven's logs cannot hold, and these can. It is bytes only
/// when the application hands over bytes.
std::optional<Type> blob_type(const Element& parent, const Element& column, bool has_target) {
  const Attribute* setter = column.find("intradaySetter");
  const std::string input_name = text_of(setter != nullptr ? setter : column.find("name"));
  const bool takes_bytes = std::ranges::any_of(parent.children, [&](const Element& input) {
    return input.name == "SystemInput" && says(input.find("name"), input_name) &&
           find_data_type(text_of(input.find("type"))) == Type{Scalar::bytes};
  });
  return takes_bytes || !has_target ? std::optional(Type{Scalar::bytes}) : std::nullopt;
}

std::optional<Type> logged_type(Reader& reader, const Element& parent, const Element& column,
                                std::optional<std::size_t> target) {
  const Attribute* spelled = column.find("intradayType");
  if (says(spelled, "Blob")) {
    return blob_type(parent, column, target.has_value());
  }
  if (says(spelled, "EnhancedString")) {
    return Type{Scalar::string};
  }
  const Type own = target ? reader.table.columns[*target].type : Type{};
  const auto type = reader.data_type(spelled != nullptr ? spelled : column.find("dataType"), own);
  return spelled == nullptr && target && type == own ? std::nullopt : type;
}

/// Nothing for a partitioning column, which is never in a log's rows.
std::optional<ColumnDraft> draft_column(Reader& reader, const Element& parent,
                                        const Element& element) {
  const Attribute* name = reader.required(element, "name");
  if (name == nullptr || contains(reader.broken_columns, name->value)) {
    return std::nullopt;
  }
  if (reader.table.find_partitioning_column(name->value)) {
    if (const Attribute* setter = element.find("dbSetter", "intradaySetter")) {
      reader.error(*setter, "a partitioning column cannot have a setter",
                   "remove it: the partition is given to the logger, or is the day of a time");
    }
    return std::nullopt;
  }
  ColumnDraft column{&element, name->value, reader.table.find_column(name->value)};
  column.is_logged = !says(element.find("intradayType"), "none");
  column.is_deleted = reader.flag(element.find("deleted")).value_or(false);
  column.target = column.is_deleted ? std::nullopt : column.target;
  column.db_setter = element.find("dbSetter");
  if (column.is_logged) {
    column.type = logged_type(reader, parent, element, column.target);
    const Attribute* precision = element.find("timePrecision");
    const Attribute* partition = element.find("datePartitionInput");
    column.unit =
        reader.time_unit(precision == nullptr && !says(partition, "true") ? partition : precision);
  }
  if (reader.flag(element.find("functionPartitionInput")).value_or(false)) {
    reader.warning(element, "functionPartitionInput has no effect",
                   "open a logger for each partition, with LoggerOptions::partition");
  }
  return column;
}

/// Adds what a Logger says of a column to what its Listener says.
void merge_column(Reader& reader, ColumnDraft& column, const ColumnDraft& other) {
  if ((column.type && other.type && column.type != other.type) ||
      (column.unit && other.unit && column.unit != other.unit) ||
      column.is_logged != other.is_logged) {
    reader.error(*other.element,
                 "this differs from the type or timePrecision of " + column.name + " on line " +
                     std::to_string(reader.place(*column.element).line),
                 "make them the same, or use another logFormat");
  }
  column.type = column.type ? column.type : other.type;
  column.unit = column.unit ? column.unit : other.unit;
}

void add_columns(Reader& reader, FormatDraft& format, const Element& parent) {
  const bool is_settled = !format.columns.empty();
  for (const Element* element : parent.children_named("Column")) {
    const auto column = draft_column(reader, parent, *element);
    if (!column) {
      continue;
    }
    if (element->find("datePartitionInput") != nullptr) {
      format.partition_time = column->name;
    }
    const auto earlier = std::ranges::find_if(format.columns, [&](const ColumnDraft& other) {
      return same_name(other.name, column->name);
    });
    if (earlier == format.columns.end() && !is_settled) {
      format.columns.push_back(*column);
    } else if (earlier == format.columns.end()) {
      reader.error(*element, "the Listener of this logFormat has no column " + column->name,
                   "list it in both, or in neither");
    } else if (is_settled) {
      merge_column(reader, *earlier, *column);
    } else {
      reader.error(*element, column->name + " is listed twice", "list it once");
    }
  }
}

LoggerDraft draft_logger(const Element& element) {
  LoggerDraft logger{&element, text_of(element.find("loggerPackage")),
                     text_of(element.find("loggerClass"))};
  logger.inputs = element.children_named("SystemInput");
  logger.adds_inputs = logger.inputs.empty();
  for (const Element* column : element.children_named("Column")) {
    logger.values.push_back(
        {column, text_of(column->find("name")), column->find("intradaySetter")});
  }
  return logger;
}

} // namespace

FormatDraft draft_logger_listener(Reader& reader, const std::vector<const Element*>& elements) {
  FormatDraft format{elements[0]};
  for (const Element* element : elements) {
    add_columns(reader, format, *element);
    const Attribute* language = element->find("loggerLanguage");
    if (reader.choice(language, {"JAVA", "C#", "C++", "CPP"}) == 1U) {
      reader.warning(*language,
                     "no C# logger is generated, so its inputs and setters have no effect");
    } else if (element->name != "Listener") {
      format.loggers.push_back(draft_logger(*element));
    }
  }
  if (format.columns.empty()) {
    format.columns = table_shaped_columns(reader.table, *format.element);
  }
  if (format.loggers.empty()) {
    format.loggers.push_back({format.element});
  }
  return format;
}

} // namespace tailrace::schema::xml
