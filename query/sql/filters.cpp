#include "tailrace/query/sql/filters.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/dynamic_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <set>

#include "tailrace/query/sql/vectors.hpp"

namespace tailrace::query {
namespace {

using binlog::Int128;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::PhysicalType;
using duckdb::Value;

/// Nothing unless the value is of the column's type, and keys can say how that type sorts.
std::optional<Key> to_key(const Value& value, binlog::Type type) {
  if (value.IsNull() || type.is_array || type.scalar == binlog::Scalar::character ||
      value.type() != sql_type(type)) {
    return std::nullopt;
  }
  switch (value.type().InternalType()) {
  case PhysicalType::BOOL:
    return key_of(value.GetValueUnsafe<bool>());
  case PhysicalType::INT8:
    return key_of(value.GetValueUnsafe<std::int8_t>());
  case PhysicalType::INT16:
    return key_of(value.GetValueUnsafe<std::int16_t>());
  case PhysicalType::INT32:
    return key_of(value.GetValueUnsafe<std::int32_t>());
  case PhysicalType::INT64:
    return key_of(value.GetValueUnsafe<std::int64_t>());
  case PhysicalType::INT128:
    return key_of(std::bit_cast<Int128>(value.GetValueUnsafe<duckdb::hugeint_t>()));
  case PhysicalType::FLOAT:
    return key_of(value.GetValueUnsafe<float>());
  case PhysicalType::DOUBLE:
    return key_of(value.GetValueUnsafe<double>());
  default:
    return duckdb::StringValue::Get(value);
  }
}

/// The values for which a test of one column is true. It is false for the others but `unknown`.
struct Truth {
  ValueSet passes;
  ValueSet unknown = ValueSet::null();

  ValueSet where(bool is_true) const { return is_true ? passes : ~(passes | unknown); }
};

std::optional<Truth> compare(ExpressionType comparison, const Value& value, binlog::Type type) {
  const bool is_distinct = comparison == ExpressionType::COMPARE_DISTINCT_FROM;
  const bool is_total = is_distinct || comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
  if (value.IsNull()) {
    return is_total ? Truth{is_distinct ? ~ValueSet::null() : ValueSet::null(), {}}
                    : Truth{{}, ~ValueSet()};
  }
  const auto key = to_key(value, type);
  if (!key) {
    return std::nullopt;
  }
  switch (comparison) {
  case ExpressionType::COMPARE_EQUAL:
    return Truth{ValueSet::one_of({*key})};
  case ExpressionType::COMPARE_NOTEQUAL:
    return Truth{(~ValueSet::one_of({*key})).without_null()};
  case ExpressionType::COMPARE_LESSTHAN:
    return Truth{(~ValueSet::at_least(*key)).without_null()};
  case ExpressionType::COMPARE_LESSTHANOREQUALTO:
    return Truth{(~ValueSet::above(*key)).without_null()};
  case ExpressionType::COMPARE_GREATERTHAN:
    return Truth{ValueSet::above(*key)};
  case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
    return Truth{ValueSet::at_least(*key)};
  case ExpressionType::COMPARE_NOT_DISTINCT_FROM:
    return Truth{ValueSet::one_of({*key}), {}};
  case ExpressionType::COMPARE_DISTINCT_FROM:
    return Truth{~ValueSet::one_of({*key}), {}};
  default:
    return std::nullopt;
  }
}

std::optional<Truth> is_among(const std::vector<Value>& values, binlog::Type type) {
  std::vector<Key> keys;
  bool has_null = false;
  for (const Value& value : values) {
    if (auto key = to_key(value, type)) {
      keys.push_back(std::move(*key));
    } else if (value.IsNull()) {
      has_null = true;
    } else {
      return std::nullopt;
    }
  }
  return Truth{ValueSet::one_of(std::move(keys)), has_null ? ~ValueSet() : ValueSet::null()};
}

Translation test(Field field, const std::optional<Truth>& truth, bool is_true = true) {
  return truth ? Translation{Predicate::test(field, truth->where(is_true)), true} : Translation{};
}

Translation join(bool needs_all, const std::vector<Translation>& parts) {
  std::vector<Predicate> predicates;
  for (const Translation& part : parts) {
    predicates.push_back(part.predicate);
  }
  return {needs_all ? Predicate::all_of(predicates) : Predicate::any_of(predicates),
          std::ranges::all_of(parts, &Translation::is_exact)};
}

/// Includes the times that compare so with `value` once they are cut or rounded to its type.
std::optional<ValueSet> coarse_times(ExpressionType comparison, const Value& value) {
  constexpr Int128 micro = 1000;
  const bool is_date = value.type() == duckdb::LogicalType::DATE;
  const Int128 unit = is_date ? micro * duckdb::Interval::MICROS_PER_DAY : micro;
  const Int128 start = unit * (is_date ? value.GetValueUnsafe<std::int32_t>()
                                       : value.GetValueUnsafe<std::int64_t>());
  constexpr Int128 infinity = std::numeric_limits<std::int64_t>::max();
  const ValueSet infinite = ValueSet::at_least(infinity) | ~ValueSet::above(-infinity);
  const ValueSet from = ValueSet::at_least(start - micro) | infinite;
  const ValueSet up_to = ~ValueSet::above(start + unit + micro) | infinite;
  switch (comparison) {
  case ExpressionType::COMPARE_EQUAL:
    return (from & up_to).without_null();
  case ExpressionType::COMPARE_GREATERTHAN:
  case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
    return from.without_null();
  case ExpressionType::COMPARE_LESSTHAN:
  case ExpressionType::COMPARE_LESSTHANOREQUALTO:
    return up_to.without_null();
  default:
    return std::nullopt;
  }
}

class Translator {
public:
  Translator(duckdb::ClientContext& context, const ExpressionScope& scope)
      : context_(context), scope_(scope) {}

  /// The rows for which the expression is true, or else those for which it is false.
  Translation rows_where(const Expression& expression, bool is_true) {
    const Translation found = by_structure(expression, is_true);
    return found.is_exact ? found : join(true, {found, by_known_values(expression, is_true)});
  }

private:
  binlog::Type type_of(Field field) const { return scope_.shape.fields[field].type; }

  std::optional<Value> constant(const Expression& expression) {
    Value value;
    const bool is_known = expression.IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(
                                                         context_, expression, value);
    return is_known ? std::optional(value) : std::nullopt;
  }

  Translation by_structure(const Expression& expression, bool is_true) {
    switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_CONJUNCTION: {
      std::vector<Translation> parts;
      for (const auto& child : expression.Cast<duckdb::BoundConjunctionExpression>().children) {
        parts.push_back(rows_where(*child, is_true));
      }
      return join((expression.type == ExpressionType::CONJUNCTION_AND) == is_true, parts);
    }
    case ExpressionClass::BOUND_COMPARISON: {
      const auto& both = expression.Cast<duckdb::BoundComparisonExpression>();
      return both.left->IsFoldable()
                 ? comparison(*both.right, FlipComparisonExpression(both.type), *both.left, is_true)
                 : comparison(*both.left, both.type, *both.right, is_true);
    }
    case ExpressionClass::BOUND_BETWEEN: {
      const auto& range = expression.Cast<duckdb::BoundBetweenExpression>();
      return join(is_true,
                  {comparison(*range.input, range.LowerComparisonType(), *range.lower, is_true),
                   comparison(*range.input, range.UpperComparisonType(), *range.upper, is_true)});
    }
    case ExpressionClass::BOUND_OPERATOR:
      return operation(expression.Cast<duckdb::BoundOperatorExpression>(), is_true);
    case ExpressionClass::BOUND_FUNCTION:
      return call(expression.Cast<duckdb::BoundFunctionExpression>(), is_true);
    default: {
      const auto field = scope_.field_of(expression);
      return field ? test(*field, is_among({Value::BOOLEAN(true)}, type_of(*field)), is_true)
                   : Translation{};
    }
    }
  }

  Translation comparison(const Expression& left, ExpressionType kind, const Expression& right,
                         bool is_true) {
    const auto value = constant(right);
    if (!value) {
      return {};
    }
    if (const auto field = scope_.field_of(left)) {
      return test(*field, compare(kind, *value, type_of(*field)), is_true);
    }
    const bool is_coarse_time = left.return_type == duckdb::LogicalType::DATE ||
                                left.return_type == duckdb::LogicalType::TIMESTAMP;
    if (!is_true || !is_coarse_time || value->IsNull() ||
        left.GetExpressionClass() != ExpressionClass::BOUND_CAST) {
      return {};
    }
    const Expression& inner = *left.Cast<duckdb::BoundCastExpression>().child;
    const auto field = scope_.field_of(inner);
    const auto times = coarse_times(kind, *value);
    return field && times && inner.return_type == duckdb::LogicalType::TIMESTAMP_NS
               ? Translation{Predicate::test(*field, *times), false}
               : Translation{};
  }

  Translation operation(const duckdb::BoundOperatorExpression& operation, bool is_true) {
    if (operation.type == ExpressionType::OPERATOR_NOT) {
      return rows_where(*operation.children[0], !is_true);
    }
    const auto field =
        operation.children.empty() ? std::nullopt : scope_.field_of(*operation.children[0]);
    if (!field) {
      return {};
    }
    switch (operation.type) {
    case ExpressionType::OPERATOR_IS_NULL:
      return test(*field, Truth{ValueSet::null(), {}}, is_true);
    case ExpressionType::OPERATOR_IS_NOT_NULL:
      return test(*field, Truth{ValueSet::null(), {}}, !is_true);
    case ExpressionType::COMPARE_IN:
    case ExpressionType::COMPARE_NOT_IN: {
      std::vector<Value> values;
      for (std::size_t i = 1; i < operation.children.size(); ++i) {
        auto value = constant(*operation.children[i]);
        if (!value) {
          return {};
        }
        values.push_back(std::move(*value));
      }
      return test(*field, is_among(values, type_of(*field)),
                  is_true == (operation.type == ExpressionType::COMPARE_IN));
    }
    default:
      return {};
    }
  }

  /// DuckDB turns `LIKE 'abc%'` into `prefix`.
  Translation call(const duckdb::BoundFunctionExpression& call, bool is_true) {
    if (call.function.name != "prefix" && call.function.name != "starts_with") {
      return {};
    }
    const auto field = scope_.field_of(*call.children[0]);
    const auto value = constant(*call.children[1]);
    const auto key = field && value ? to_key(*value, type_of(*field)) : std::nullopt;
    return key ? test(*field, Truth{ValueSet::starting_with(std::get<std::string>(*key))}, is_true)
               : Translation{};
  }

  /// Any test of a partitioning column alone prunes: it is tried on each value that there is.
  Translation by_known_values(const Expression& expression, bool is_true) {
    std::set<std::optional<Field>> fields;
    duckdb::ExpressionIterator::VisitExpressionClass(
        expression, ExpressionClass::BOUND_COLUMN_REF,
        [&](const Expression& column) { fields.insert(scope_.field_of(column)); });
    if (fields.size() != 1 || !*fields.begin() || expression.IsVolatile()) {
      return {};
    }
    const Field field = **fields.begin();
    std::vector<Key> failing;
    for (const binlog::ColumnView& value : scope_.known_values(field)) {
      auto filled = expression.Copy();
      duckdb::ExpressionIterator::VisitExpressionClassMutable(
          filled, ExpressionClass::BOUND_COLUMN_REF, [&](duckdb::unique_ptr<Expression>& column) {
            column = duckdb::make_uniq<duckdb::BoundConstantExpression>(sql_value(value, 0));
          });
      if (const auto result = constant(*filled);
          result && (result->IsNull() || result->GetValue<bool>() != is_true)) {
        failing.push_back(key_at(value, 0));
      }
    }
    return {Predicate::test(field, ~ValueSet::one_of(std::move(failing))), false};
  }

  duckdb::ClientContext& context_;
  const ExpressionScope& scope_;
};

} // namespace

Translation translate(duckdb::ClientContext& context, const Expression& filter,
                      const ExpressionScope& scope) {
  return Translator(context, scope).rows_where(filter, true);
}

Translation translate(const duckdb::TableFilter& filter, const Shape& shape, Field field) {
  using Kind = duckdb::TableFilterType;
  const binlog::Type type = shape.fields[field].type;
  switch (filter.filter_type) {
  case Kind::CONSTANT_COMPARISON: {
    const auto& comparison = filter.Cast<duckdb::ConstantFilter>();
    return test(field, compare(comparison.comparison_type, comparison.constant, type));
  }
  case Kind::IS_NULL:
  case Kind::IS_NOT_NULL:
    return test(field, Truth{ValueSet::null(), {}}, filter.filter_type == Kind::IS_NULL);
  case Kind::IN_FILTER:
    return test(field, is_among(filter.Cast<duckdb::InFilter>().values, type));
  case Kind::CONJUNCTION_AND:
  case Kind::CONJUNCTION_OR: {
    std::vector<Translation> parts;
    for (const auto& child : static_cast<const duckdb::ConjunctionFilter&>(filter).child_filters) {
      parts.push_back(translate(*child, shape, field));
    }
    return join(filter.filter_type == Kind::CONJUNCTION_AND, parts);
  }
  case Kind::OPTIONAL_FILTER: {
    const auto& child = filter.Cast<duckdb::OptionalFilter>().child_filter;
    return {child ? translate(*child, shape, field).predicate : Predicate(), false};
  }
  case Kind::DYNAMIC_FILTER: {
    const auto& data = filter.Cast<duckdb::DynamicFilter>().filter_data;
    if (!data || !data->initialized) {
      return {};
    }
    const std::scoped_lock lock(data->lock);
    return {translate(*data->filter, shape, field).predicate, false};
  }
  default:
    return {};
  }
}

} // namespace tailrace::query
