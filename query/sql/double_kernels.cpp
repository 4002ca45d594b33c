// DuckDB's shared library calls a function, through its symbol table, for each double that it adds,
// subtracts, multiplies or compares. Over a column of prices that takes several times as long as
// the scan, so plans get these operations compiled inline instead. The results are the same.

#include <cmath>
#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/function/scalar_function.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

#include "tailrace/query/sql/rewrites.hpp"

namespace tailrace::query {
namespace {

struct ExtremeSoFar {
  double value;
  bool is_set;
};

// NOLINTBEGIN(readability-identifier-naming): DuckDB calls them by these names

template <class Operator> struct Arithmetic {
  template <class Left, class Right, class Result> static Result Operation(Left left, Right right) {
    return Operator()(left, right);
  }
};

/// NaN is above every number.
template <bool IsMax> struct Extreme {
  static void take(ExtremeSoFar& state, double value) {
    const bool is_beyond = IsMax ? value > state.value || std::isnan(value)
                                 : value < state.value || std::isnan(state.value);
    if (!state.is_set || is_beyond) [[unlikely]] {
      state = {value, true};
    }
  }
  template <class State> static void Initialize(State& state) { state = {}; }
  template <class Value, class State, class>
  static void Operation(State& state, const Value& value, duckdb::AggregateUnaryInput& /*input*/) {
    take(state, value);
  }
  template <class Value, class State, class>
  static void ConstantOperation(State& state, const Value& value,
                                duckdb::AggregateUnaryInput& /*input*/, duckdb::idx_t /*rows*/) {
    take(state, value);
  }
  template <class State, class>
  static void Combine(const State& source, State& target, duckdb::AggregateInputData& /*input*/) {
    if (source.is_set) {
      take(target, source.value);
    }
  }
  template <class Result, class State>
  static void Finalize(State& state, Result& result, duckdb::AggregateFinalizeData& data) {
    result = state.value;
    if (!state.is_set) {
      data.ReturnNull();
    }
  }
  static bool IgnoreNull() { return true; }
};

// NOLINTEND(readability-identifier-naming)

template <class Call> bool takes_doubles(const Call& call, std::size_t count) {
  return call.children.size() == count && std::ranges::all_of(call.children, [](const auto& child) {
           return child->return_type == duckdb::LogicalType::DOUBLE;
         });
}

template <class Operator> void replace(duckdb::BoundFunctionExpression& call, const char* name) {
  if (call.function.name == name && takes_doubles(call, 2)) {
    call.function.function =
        duckdb::ScalarFunction::BinaryFunction<double, double, double, Arithmetic<Operator>>;
  }
}

template <bool IsMax> void replace(duckdb::BoundAggregateExpression& call, const char* name) {
  if (call.function.name == name && takes_doubles(call, 1)) {
    call.function =
        duckdb::AggregateFunction::UnaryAggregate<ExtremeSoFar, double, double, Extreme<IsMax>>(
            duckdb::LogicalType::DOUBLE, duckdb::LogicalType::DOUBLE);
    call.function.name = name;
    call.function.SetOrderDependent(duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
  }
}

void replace_within(duckdb::Expression& expression) {
  duckdb::ExpressionIterator::EnumerateChildren(expression, replace_within);
  if (expression.return_type != duckdb::LogicalType::DOUBLE) {
    return;
  }
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    replace<std::plus<>>(call, "+");
    replace<std::minus<>>(call, "-");
    replace<std::multiplies<>>(call, "*");
  } else if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_AGGREGATE) {
    auto& call = expression.Cast<duckdb::BoundAggregateExpression>();
    replace<false>(call, "min");
    replace<true>(call, "max");
  }
}

} // namespace

void inline_double_kernels(duckdb::LogicalOperator& node) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      node, [](duckdb::unique_ptr<duckdb::Expression>* each) { replace_within(**each); });
}

} // namespace tailrace::query
