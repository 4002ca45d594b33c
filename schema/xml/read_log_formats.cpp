#include <algorithm>
#include <map>

#include "tailrace/schema/cpp_names.hpp"
#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

/// The elements of each format, with the one that declares its listener first.
std::map<std::int32_t, std::vector<const Element*>> group_by_number(Reader& reader,
                                                                    const Element& root) {
  std::map<std::int32_t, std::vector<const Element*>> groups;
  for (const Element& element : root.children) {
    const auto number = format_number(reader, element);
    if (!number) {
      continue;
    }
    auto& group = groups[*number];
    const bool is_logger = element.name == "Logger";
    if (!group.empty() && (element.name == "LogFormat" || group[0]->name == "LogFormat" ||
                           (!is_logger && group[0]->name != "Logger"))) {
      reader.error(element,
                   "format " + std::to_string(*number) + " is already declared on line " +
                       std::to_string(reader.place(*group[0]).line),
                   "give each format its own number");
    } else {
      group.insert(is_logger ? group.end() : group.begin(), &element);
    }
  }
  return groups;
}

/// A column that is said to be a long, and is fed a DateTime, needs no unit: it counts nanoseconds.
void adopt_time_inputs(Reader& reader, FormatDraft& format) {
  constexpr binlog::Type time_type{binlog::Scalar::timestamp};
  for (ColumnDraft& column : format.columns) {
    const auto is_time_input = [&](const Element* input) {
      const Attribute* name = input->find("name");
      const Attribute* type = input->find("type");
      return name != nullptr && type != nullptr && same_name(name->value, column.name) &&
             find_data_type(type->value) == time_type;
    };
    const auto has_time_input = [&](const LoggerDraft& logger) {
      return std::ranges::any_of(logger.inputs, is_time_input);
    };
    if (column.target && reader.table.columns[*column.target].type == time_type && !column.unit &&
        column.db_setter == nullptr && column.type == binlog::Type{binlog::Scalar::int64} &&
        std::ranges::any_of(format.loggers, has_time_input)) {
      column.type = time_type;
    }
  }
}

std::vector<std::string> logger_name(Reader& reader, const LoggerDraft& logger,
                                     const std::string& default_class) {
  std::vector<std::string> parts = {"loggers", reader.table.name.name_space};
  if (!logger.package.empty()) {
    std::string dotted = logger.package;
    for (std::size_t at = 0; (at = dotted.find("::")) != std::string::npos;) {
      dotted.replace(at, 2, ".");
    }
    const auto packages = binlog::split(dotted, '.');
    parts = {packages.begin(), packages.end()};
  }
  parts.push_back(logger.class_name.empty() ? default_class : logger.class_name);
  const bool is_sound =
      (logger.package.empty() || std::all_of(parts.begin(), parts.end() - 1, is_java_identifier)) &&
      (logger.class_name.empty() || is_java_identifier(logger.class_name));
  if (!is_sound) {
    reader.error(*logger.element, "the logger's package or class is not a name",
                 R"(write, for example, loggerPackage="acme.feeds" loggerClass="TradesLogger")");
  }
  std::ranges::transform(parts, parts.begin(), cpp_identifier);
  return parts;
}

} // namespace

std::optional<std::int32_t> format_number(Reader& reader, const Element& element) {
  if (element.name == "LogFormat") {
    return reader.integer(reader.required(element, "version"), 0, INT32_MAX);
  }
  if (element.name != "LoggerListener" && element.name != "Listener" && element.name != "Logger") {
    return std::nullopt;
  }
  const Attribute* number = element.find("logFormat");
  return number == nullptr ? 0 : reader.integer(number, 0, INT32_MAX);
}

std::vector<ColumnDraft> table_shaped_columns(const Table& table, const Element& element) {
  std::vector<ColumnDraft> columns;
  for (const Column& column : table.columns) {
    columns.push_back({&element, column.name, columns.size()});
  }
  return columns;
}

void read_log_formats(Reader& reader, const Element& root) {
  const auto groups = group_by_number(reader, root);
  std::vector<FormatDraft> drafts = {
      {.element = &root, .columns = table_shaped_columns(reader.table, root)}};
  if (groups.empty()) {
    drafts[0].loggers.push_back({&root});
  }
  for (const auto& [number, group] : groups) {
    drafts.push_back(group[0]->name == "LogFormat" ? draft_log_format(reader, *group[0])
                                                   : draft_logger_listener(reader, group));
    drafts.back().number = number;
  }

  std::vector<std::vector<std::string>> names;
  for (FormatDraft& draft : drafts) {
    adopt_time_inputs(reader, draft);
    LogFormat format = build_listener(reader, draft);
    // The newest format's logger has the plain name.
    const std::string suffix =
        &draft == &drafts.back() ? "" : "Format" + std::to_string(draft.number);
    for (const LoggerDraft& logger : draft.loggers) {
      format.loggers.push_back(build_logger(reader, draft, logger));
      const auto& name = format.loggers.back().name =
          logger_name(reader, logger, reader.table.name.name + suffix + "Logger");
      if (contains(names, name)) {
        reader.error(*logger.element, "there is already a logger named " + name.back(),
                     "give each its own class name");
      }
      names.push_back(name);
    }
    reader.declarations.log_formats.push_back(std::move(format));
  }
}

} // namespace tailrace::schema::xml
