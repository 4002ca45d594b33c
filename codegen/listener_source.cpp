#include <fmt/format.h>

#include "tailrace/codegen/cpp_text.hpp"
#include "tailrace/codegen/generate.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/log_format.hpp"

namespace tailrace::codegen {
namespace {

using binlog::Scalar;
using schema::Expression;

/// Names appear in the code only where a message may need them, so that tables of one shape share
/// one compiled listener.
std::string setter_statement(std::size_t position, const schema::Column& column,
                             const Expression& setter) {
  const std::string name = string_literal(column.name);
  const auto time = schema::logged_time_of(setter);
  if (setter.kind == Expression::Kind::null) {
    return fmt::format("  // {} stays null.\n", name);
  }
  if (setter.kind == Expression::Kind::variable) {
    const bool has_range =
        column.type.scalar == Scalar::decimal || column.type.scalar == Scalar::time;
    return fmt::format("  fill(sink, {}, log[{}]{}); // {}\n", position, setter.integer,
                       has_range ? ", " + name : "", name);
  }
  if (time && time->unit == binlog::TimeUnit::nanos) {
    return fmt::format("  fill(sink, {}, as_time(log[{}])); // {}\n", position, time->column, name);
  }
  ExpressionWriter writer(schema::Host::listener, [](const Expression& variable) {
    return fmt::format("ops::read<{}>(log[{}], row)", value_type(variable.type), variable.integer);
  });
  const std::string value = writer.code(setter);
  return fmt::format("  compute(sink, {}, {}, {{{}}}, rows,\n"
                     "          [&](ColumnBuffer& out, [[maybe_unused]] std::size_t row) {{\n"
                     "{}    ops::push(out, {});\n  }});\n",
                     position, name, type_fields(column.type), writer.locals("    "), value);
}

} // namespace

std::string listener_source(const schema::Table& table) {
  std::string text =
      fmt::format("// The listeners of {}, generated from its schema. Do not edit.\n\n"
                  "#include \"tailrace/listeners/setters.hpp\"\n\n"
                  "namespace tailrace::listeners {{\nnamespace {{\n",
                  string_literal(table.name.text()));
  std::string functions;
  const auto& formats = schema::log_formats(table);
  for (std::size_t number = 0; number < formats.size(); ++number) {
    text += fmt::format("\n// Reads {}.\nvoid on_frame{}([[maybe_unused]] const ColumnView* log, "
                        "[[maybe_unused]] std::size_t rows,\n"
                        "               [[maybe_unused]] ColumnSink& sink) {{\n",
                        schema::describe_format(formats[number].layout.log_format), number);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      text += setter_statement(i, table.columns[i], formats[number].setters[i]);
    }
    text += "}\n";
    functions += fmt::format("{}on_frame{}", number == 0 ? "" : ", ", number);
  }
  return text +
         fmt::format("\n}} // namespace\n\n"
                     "extern \"C\" [[gnu::visibility(\"default\")]] const FrameListener {}[] = "
                     "{{{}}};\n\n}} // namespace tailrace::listeners\n",
                     listener_symbol, functions);
}

} // namespace tailrace::codegen
