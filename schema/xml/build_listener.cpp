// From a draft to the log's layout and the listener's setters.

#include <algorithm>

#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/partition.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

using binlog::Scalar;
using binlog::TimeUnit;
using binlog::Type;

constexpr Type count_type{Scalar::int64};
constexpr Type time_type{Scalar::timestamp};

bool fills_time(const Table& table, const ColumnDraft& column) {
  return column.target && table.columns[*column.target].type == time_type;
}

/// Settles the column's type, and returns what its name means in a dbSetter. As in Deephaven, a
/// time that has a dbSetter, or is said to be a long, is a bare count there.
Expression declare_column(Reader& reader, ColumnDraft& column, std::size_t number) {
  if (!column.type) {
    const Type own = reader.table.columns[*column.target].type;
    column.type = own == time_type && column.db_setter != nullptr ? count_type : own;
  }
  if (column.unit && column.type != time_type && column.type != count_type) {
    reader.error(*column.element,
                 "a time's unit has no meaning for " + binlog::type_name(*column.type),
                 "remove it, or log the column as a long");
  }
  return column.type == time_type ? count_to_time(make_variable(number, count_type),
                                                  column.unit.value_or(TimeUnit::nanos))
                                  : make_variable(number, *column.type);
}

std::optional<Expression> build_setter(Reader& reader, const ColumnDraft& column,
                                       const Scope& scope) {
  const Type wanted = reader.table.columns[*column.target].type;
  const auto finish = [&](Expression value) {
    const bool has_unit = wanted == time_type && column.unit && is_integer(value);
    return has_unit ? count_to_time(std::move(value), *column.unit)
                    : assign(std::move(value), wanted);
  };
  if (column.db_setter == nullptr) {
    return reader.typed(*column.element, [&] {
      return finish(column.is_logged ? *scope.find(column.name) : Expression{});
    });
  }
  auto value = reader.expression(*column.db_setter, scope);
  return value ? reader.typed(*column.db_setter, [&] { return finish(std::move(*value)); })
               : std::nullopt;
}

void report_stray(Reader& reader, const ColumnDraft& column) {
  std::vector<std::string> names;
  for (const Column& known : reader.table.columns) {
    names.push_back(known.name);
  }
  const std::string closest = closest_name(column.name, names);
  reader.error(*column.element, "the table has no column " + column.name,
               closest.empty() ? "add it to the table; or give it an intradayType and either read "
                                 "it in a dbSetter or mark it deleted=\"true\""
                               : "did you mean " + closest + "?");
}

/// A count that fills a DateTime column and does nothing else is a time in the log too, so that
/// its logger takes a time point and `log cat` shows a time.
void mark_times(Reader& reader, const std::vector<ColumnDraft*>& logged,
                const std::vector<Expression>& setters) {
  for (std::size_t i = 0; i < logged.size(); ++i) {
    ColumnDraft& column = *logged[i];
    const auto time =
        fills_time(reader.table, column) ? logged_time_of(setters[*column.target]) : std::nullopt;
    if (!time || time->column != i || column.type != count_type) {
      continue;
    }
    if (column.unit && column.unit != time->unit) {
      reader.error(*column.element,
                   "timePrecision and dbSetter disagree on the unit of " + column.name,
                   "keep one of them");
    }
    column.type = time_type;
    column.unit = time->unit;
  }
}

std::optional<LoggedTime> find_partition_time(Reader& reader, const FormatDraft& draft,
                                              const std::vector<ColumnDraft*>& logged,
                                              const LogFormat& format) {
  if (!is_partitioned_by_day(reader.table)) {
    return std::nullopt;
  }
  if (draft.partition_time.empty()) {
    return reader.table.time_column.and_then(
        [&](std::size_t i) { return logged_time_of(format.setters[i]); });
  }
  for (std::size_t i = 0; i < logged.size(); ++i) {
    if (logged[i]->name == draft.partition_time &&
        (logged[i]->unit || logged[i]->type == time_type)) {
      return LoggedTime{i, logged[i]->unit.value_or(TimeUnit::nanos)};
    }
  }
  reader.error(*draft.element, "a row's day cannot be taken from " + draft.partition_time,
               "name a logged DateTime, or a long that has a timePrecision");
  return std::nullopt;
}

} // namespace

LogFormat build_listener(Reader& reader, FormatDraft& draft) {
  const std::size_t errors_before = reader.error_count();
  std::erase_if(draft.columns, [&](const ColumnDraft& column) {
    const bool is_stray = !column.target && (!column.type || column.db_setter != nullptr);
    if (is_stray) {
      report_stray(reader, column);
    }
    return is_stray;
  });

  Scope scope{Host::listener};
  std::vector<ColumnDraft*> logged;
  for (ColumnDraft& column : draft.columns) {
    if (!column.is_logged) {
      continue;
    }
    if (!is_java_identifier(column.name) || scope.find(column.name) != nullptr) {
      reader.error(*column.element, "'" + column.name + "' cannot name a column of this log",
                   "use an identifier that no other column has");
    }
    scope.names.emplace_back(column.name, declare_column(reader, column, logged.size()));
    logged.push_back(&column);
  }

  LogFormat format{.layout = {draft.number}};
  for (const Column& column : reader.table.columns) {
    format.setters.push_back(assign({}, column.type));
  }
  std::vector<std::size_t> used;
  for (const ColumnDraft& column : draft.columns) {
    if (auto setter = column.target ? build_setter(reader, column, scope) : std::nullopt) {
      append(used, variables_of(*setter));
      format.setters[*column.target] = std::move(*setter);
    }
  }
  mark_times(reader, logged, format.setters);

  const bool is_sound = reader.error_count() == errors_before;
  for (std::size_t i = 0; i < logged.size(); ++i) {
    const ColumnDraft& column = *logged[i];
    if (is_sound && !column.target && !column.is_deleted && !contains(used, i)) {
      report_stray(reader, column);
    }
    const auto unit = column.type == time_type ? column.unit : std::nullopt;
    format.layout.columns.push_back({column.name, *column.type, unit.value_or(TimeUnit::nanos)});
  }
  if (logged.empty() && reader.error_count() == 0) {
    reader.error(*draft.element, "this format logs no column", "log at least one");
  }
  format.partition_time = find_partition_time(reader, draft, logged, format);
  return format;
}

} // namespace tailrace::schema::xml
