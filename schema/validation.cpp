#include "tailrace/schema/validation.hpp"

#include <fmt/format.h>

#include <map>
#include <variant>

#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/expression/operations.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

using binlog::ColumnView;
using Kind = ValidationRule::Kind;
using Ordered = std::variant<binlog::Int128, double, std::string>;

/// A row that is not null, in a form that compares as the column does.
Ordered ordered_at(const ColumnView& column, std::size_t row) {
  return binlog::visit(column.type.scalar, [&]<class T>(T /*zero*/) -> Ordered {
    using Real = std::conditional_t<std::is_floating_point_v<T>, double, binlog::Int128>;
    return std::conditional_t<binlog::is_text_v<T>, std::string, Real>(column.at<T>(row));
  });
}

bool is_between(const ValidationRule& rule, const ColumnView& column, std::size_t row) {
  const Ordered value = ordered_at(column, row);
  if (const auto* digits = std::get_if<binlog::Int128>(&value)) {
    const long double number = static_cast<long double>(*digits) /
                               static_cast<long double>(ops::power_of_ten(column.type.scale));
    return rule.min <= number && number <= rule.max;
  }
  // A bound of 0.1 means the column's own nearest value to that.
  const auto rounded = [&](long double bound) -> double {
    const bool is_float = column.type.scalar == binlog::Scalar::float32;
    return is_float ? static_cast<float>(bound) : static_cast<double>(bound);
  };
  const double real = std::get<double>(value);
  return (rounded(rule.min) <= real && real <= rounded(rule.max)) ||
         (rule.skips_nan && std::isnan(real)) || (rule.skips_infinity && std::isinf(real));
}

/// One rule, and what it has seen.
struct Check {
  const ValidationRule* rule;
  std::uint64_t broken_rows = 0;
  std::string first_source;
  /// By source and group.
  std::map<std::string, Ordered> latest;

  bool is_in_order(const std::string& group, const Ordered& value) {
    const auto [entry, is_first] = latest.try_emplace(group, value);
    const Ordered before = std::exchange(entry->second, value);
    return is_first || (rule->kind == Kind::ascending ? before < value : before > value) ||
           (!rule->is_strict && before == value);
  }
};

} // namespace

struct Validation::State {
  const Table& table;
  std::vector<std::size_t> columns;
  std::vector<Check> checks;
  std::uint64_t rows = 0;
  /// By position in the table, during `add`.
  std::vector<ColumnView> views;
  std::string group;

  bool passes(Check& check, std::string_view source, std::size_t row) {
    const ValidationRule& rule = *check.rule;
    const ColumnView& column = views[rule.column];
    if (rule.kind == Kind::not_null || column.is_null(row)) {
      return rule.kind != Kind::not_null || !column.is_null(row);
    }
    if (rule.kind == Kind::between) {
      return is_between(rule, column, row);
    }
    group.clear();
    const auto add_part = [&](std::string_view part) {
      group.append(std::to_string(part.size())).append(":").append(part);
    };
    add_part(source);
    for (const std::size_t key : rule.group_by) {
      views[key].is_null(row) ? group.push_back('-') : add_part(views[key].bytes_at(row));
    }
    return check.is_in_order(group, ordered_at(column, row));
  }
};

Validation::Validation(const Table& table) : state_(std::make_unique<State>(table)) {
  auto& columns = state_->columns;
  for (const ValidationRule& rule : declarations_of(table).validation_rules) {
    state_->checks.push_back({&rule});
    if (rule.kind != Kind::size) {
      columns.push_back(rule.column);
      append(columns, rule.group_by);
    }
  }
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  state_->views.resize(table.columns.size());
}

Validation::~Validation() = default;

bool Validation::has_rules() const { return !state_->checks.empty(); }

const std::vector<std::size_t>& Validation::columns() const { return state_->columns; }

void Validation::add(const ColumnView& sources, std::span<const ColumnView> values) {
  TAILRACE_ASSERT(values.size() == state_->columns.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    state_->views[state_->columns[i]] = values[i];
  }
  state_->rows += sources.rows;
  for (Check& check : state_->checks) {
    for (std::size_t row = 0; row < sources.rows && check.rule->kind != Kind::size; ++row) {
      const auto source = sources.at<std::string_view>(row);
      if (!state_->passes(check, source, row) && check.broken_rows++ == 0) {
        check.first_source = source;
      }
    }
  }
}

void Validation::restart_order() {
  for (Check& check : state_->checks) {
    check.latest.clear();
  }
}

std::vector<std::string> Validation::failures() const {
  std::vector<std::string> failures;
  for (const Check& check : state_->checks) {
    const ValidationRule& rule = *check.rule;
    const std::string range = fmt::format("outside {} to {}", rule.min, rule.max);
    const auto rows = static_cast<long double>(state_->rows);
    if (rule.kind == Kind::size && (rows < rule.min || rows > rule.max)) {
      failures.push_back(fmt::format("{}: the row count {} is {}", rule.name, state_->rows, range));
    } else if (check.broken_rows > 0) {
      failures.push_back(fmt::format("{}: {} is {} in {} of {} rows, first in source {}", rule.name,
                                     state_->table.columns[rule.column].name,
                                     rule.kind == Kind::not_null  ? "null"
                                     : rule.kind == Kind::between ? range
                                                                  : "out of order",
                                     check.broken_rows, state_->rows, check.first_source));
    }
  }
  return failures;
}

} // namespace tailrace::schema
