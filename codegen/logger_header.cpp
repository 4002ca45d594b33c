#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "tailrace/codegen/cpp_text.hpp"
#include "tailrace/codegen/generate.hpp"
#include "tailrace/schema/cpp_names.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::codegen {
namespace {

using schema::Expression;
using schema::LogFormat;
using schema::Logger;
using schema::LoggerInput;
using Lines = std::vector<std::string>;

constexpr std::string_view class_text = R"(
namespace {space} {{

/// Writes {format} of {table}.
/// It inherits `transaction`, `flush`, `sync` and `close`.
template <class Mutex> class Basic{name} : public ::tailrace::Logger<Mutex> {{
public:
  explicit Basic{name}(const ::tailrace::LoggerOptions& options{constants})
      : ::tailrace::Logger<Mutex>(description(), options){initializers} {{}}

{template_line}  void log({parameters}) {{
{locals}    this->log_row(
        {values});
  }}

  static ::tailrace::binlog::LogDescription description() {{
    using namespace ::tailrace::binlog;
    LogDescription log;
{description}    return log;
  }}
{members}}};

using {name} = Basic{name}<::tailrace::{mutex}>;
using ThreadSafe{name} = Basic{name}<::tailrace::ThreadSafe>;

}} // namespace {space}
)";

std::string unit_name(binlog::TimeUnit unit) {
  constexpr std::array names = {"nanos", "micros", "millis", "seconds"};
  return std::string("TimeUnit::") + names.at(static_cast<std::size_t>(unit));
}

std::string calendar_code(const binlog::DayCalendar& calendar) {
  std::string text =
      fmt::format("    log.calendar.day_start_seconds = {};\n", calendar.day_start_seconds);
  if (calendar.transitions.empty()) {
    return text;
  }
  text += "    log.calendar.transitions = {";
  for (std::size_t i = 0; i < calendar.transitions.size(); ++i) {
    text +=
        fmt::format("{}{{{}, {}}},", i % 4 == 0 ? "\n        " : " ",
                    calendar.transitions[i].utc_seconds, calendar.transitions[i].offset_seconds);
  }
  return text + "\n    };\n";
}

std::string description_code(const schema::Table& table, const LogFormat& format) {
  std::string text =
      fmt::format("    log.table = {{{}, {}}};\n    log.partitioning_columns = {};\n"
                  "    log.layout.log_format = {};\n",
                  string_literal(table.name.name_space), string_literal(table.name.name),
                  table.partitioning_columns.size(), format.layout.log_format);
  text += "    log.layout.columns = {\n";
  for (const binlog::LogColumn& column : format.layout.columns) {
    text += fmt::format(
        "        {{{}, {{{}}}{}}},\n", string_literal(column.name), type_fields(column.type),
        column.unit == binlog::TimeUnit::nanos ? "" : ", " + unit_name(column.unit));
  }
  text += "    };\n";
  if (const auto& time = format.partition_time) {
    text += fmt::format("    log.time_column = {};\n    log.time_unit = {};\n{}", time->column,
                        unit_name(time->unit), calendar_code(schema::day_calendar(table)));
  }
  return text;
}

/// The prefix keeps a column's name from being a keyword or a macro.
std::string input_name(const Logger& logger, std::size_t number, std::string_view prefix = "in") {
  const std::string name = fmt::format("{}_{}", prefix, logger.inputs[number].name);
  return schema::cpp_identifier(name) == name ? name : fmt::format("{}{}", prefix, number);
}

bool is_plain(const LoggerInput& input) { return input.type && !input.type->is_array; }

/// What the inputs add to the class.
struct Signature {
  Lines template_parameters;
  Lines parameters;
  std::string constants;
  std::string initializers;
  std::string members;

  explicit Signature(const Logger& logger) {
    for (std::size_t i = 0; i < logger.inputs.size(); ++i) {
      add(logger.inputs[i], input_name(logger, i), input_name(logger, i, "Type"),
          logger.reads_input(i));
    }
  }

  void add(const LoggerInput& input, const std::string& name, const std::string& own_type,
           bool is_used) {
    const std::string type = input.type ? "::tailrace::" + argument_type(*input.type) : "";
    const std::string_view unused = is_used ? "" : "[[maybe_unused]] ";
    if (input.is_constant) {
      constants += fmt::format(",\n      {} given_{}", type, name);
      initializers += fmt::format(", {0}(given_{0})", name);
      members += fmt::format("  ::tailrace::arg::Constant<{}> {};\n", type, name);
    } else if (is_plain(input)) {
      parameters.push_back(fmt::format("{}{} {}", unused, type, name));
    } else {
      template_parameters.push_back("class " + own_type +
                                    (input.type ? " = std::initializer_list<" + type + ">" : ""));
      parameters.push_back(fmt::format("{}const {}& {}", unused, own_type, name));
    }
  }
};

std::string class_code(const schema::Table& table, const LogFormat& format, const Logger& logger) {
  ExpressionWriter writer(schema::Host::logger, [&](const Expression& variable) {
    const auto number = static_cast<std::size_t>(variable.integer);
    return input_name(logger, number) + (is_plain(logger.inputs[number]) ? ".value()" : "");
  });
  Lines values;
  for (const Expression& value : logger.values) {
    const std::string code = writer.code(value);
    values.push_back(value.type.is_array
                         ? fmt::format("arg::array<{}>({})", argument_type(value.type), code)
                         : code);
  }
  std::string locals;
  for (const std::string space : {"arg", "ops"}) {
    if (std::ranges::any_of(values,
                            [&](const std::string& code) { return code.contains(space + "::"); })) {
      locals += fmt::format("    namespace {0} = ::tailrace::{0};\n", space);
    }
  }

  const Signature signature(logger);
  return fmt::format(
      class_text, fmt::arg("space", fmt::join(logger.name.begin(), logger.name.end() - 1, "::")),
      fmt::arg("name", logger.name.back()),
      fmt::arg("format", schema::describe_format(format.layout.log_format)),
      fmt::arg("table", string_literal(table.name.text())),
      fmt::arg("constants", signature.constants), fmt::arg("initializers", signature.initializers),
      fmt::arg("template_line",
               signature.template_parameters.empty()
                   ? ""
                   : fmt::format("  template <{}>\n",
                                 fmt::join(signature.template_parameters, ",\n            "))),
      fmt::arg("parameters", fmt::join(signature.parameters, ",\n           ")),
      fmt::arg("locals", locals + writer.locals("    ")),
      fmt::arg("values", fmt::join(values, ",\n        ")),
      fmt::arg("description", description_code(table, format)),
      fmt::arg("members", signature.members.empty() ? "" : "\nprivate:\n" + signature.members),
      fmt::arg("mutex", logger.is_thread_safe ? "ThreadSafe" : "SingleThreaded"));
}

} // namespace

std::string logger_header(const schema::Table& table) {
  std::string text = fmt::format("// The loggers of {}, generated from its schema. Do not edit.\n\n"
                                 "#pragma once\n\n#include \"tailrace/binlog/logger.hpp\"\n"
                                 "#include \"tailrace/codegen/runtime/objects.hpp\"\n",
                                 string_literal(table.name.text()));
  for (const LogFormat& format : schema::log_formats(table)) {
    for (const Logger& logger : format.loggers) {
      text += class_code(table, format, logger);
    }
  }
  return text;
}

} // namespace tailrace::codegen
