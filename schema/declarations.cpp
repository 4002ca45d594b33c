#include "tailrace/schema/declarations.hpp"

#include "tailrace/schema/expression/evaluator.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {

const Declarations& declarations_of(const Table& table) {
  static const Declarations defaults;
  return table.declarations ? *table.declarations : defaults;
}

void set_last_id(Table& table, ColumnId last_id) {
  auto changed = std::make_shared<Declarations>(declarations_of(table));
  changed->last_id = last_id;
  table.declarations = std::move(changed);
}

const MergeSettings& merge_settings(const Table& table) {
  return declarations_of(table).merge_settings;
}

const std::vector<ImportSource>& import_sources(const Table& table) {
  return declarations_of(table).import_sources;
}

const std::vector<LogFormat>& log_formats(const Table& table) {
  TAILRACE_ASSERT(table.declarations);
  return table.declarations->log_formats;
}

binlog::ColumnBuffer apply_formula(const ImportColumn& column, const binlog::ColumnView& cells) {
  return evaluate(*column.formula, {&cells, 1}, cells.rows);
}

bool Logger::reads_input(std::size_t number) const {
  return std::ranges::any_of(
      values, [&](const Expression& value) { return contains(variables_of(value), number); });
}

binlog::LogLayout table_shaped_layout(const Table& table) {
  binlog::LogLayout layout;
  for (const Column& column : table.columns) {
    layout.columns.push_back({column.name, column.type});
  }
  return layout;
}

std::optional<LoggedTime> logged_time_of(const Expression& setter) {
  using binlog::TimeUnit;
  if (setter.kind == Expression::Kind::to_time &&
      setter.operands[0].kind == Expression::Kind::variable) {
    for (const auto unit :
         {TimeUnit::nanos, TimeUnit::micros, TimeUnit::millis, TimeUnit::seconds}) {
      if (binlog::nanos_per(unit) == setter.integer) {
        return LoggedTime{static_cast<std::size_t>(setter.operands[0].integer), unit};
      }
    }
  }
  return std::nullopt;
}

} // namespace tailrace::schema
