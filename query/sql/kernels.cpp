// DuckDB's shared library calls a function, through its symbol table, for each double that it adds,
// subtracts, multiplies or compares. Over a column of prices that takes several times as long as
// the scan, so plans get these operations compiled inline instead. It also compares every row's
// text for `min` and `max`, where a dictionary's entries would do. The results are the same.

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
  double value = std::numeric_limits<double>::quiet_NaN();
  bool is_set = false;
};

// NOLINTBEGIN(readability-identifier-naming): DuckDB calls them by these names

template <class Operator> struct Arithmetic {
  template <class Left, class Right, class Result> static Result Operation(Left left, Right right) {
    return Operator()(left, right);
  }
};

/// NaN is above every number.
template <bool IsMax> struct Extreme {
  /// False when either is NaN, so that one comparison settles most rows.
  static bool is_within(ExtremeSoFar state, double value) {
    return IsMax ? value <= state.value : value >= state.value;
  }
  [[gnu::always_inline]] static void take(ExtremeSoFar& state, double value) {
    if (is_within(state, value)) [[likely]] {
      return;
    }
    if (!state.is_set || !std::isnan(IsMax ? state.value : value)) {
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

  /// Without groups. Few vectors hold a new extreme, and counting those values needs no branch.
  static void update(duckdb::Vector* values, duckdb::AggregateInputData& data, duckdb::idx_t inputs,
                     duckdb::data_ptr_t state, duckdb::idx_t rows) {
    const ExtremeSoFar so_far = *reinterpret_cast<const ExtremeSoFar*>(state);
    if (values->GetVectorType() == duckdb::VectorType::FLAT_VECTOR) {
      const std::span all(duckdb::FlatVector::GetData<double>(*values), rows);
      const auto is_old = [&](double value) { return is_within(so_far, value); };
      if (std::ranges::count_if(all, is_old) == std::ssize(all)) {
        return;
      }
    }
    duckdb::AggregateFunction::UnaryUpdate<ExtremeSoFar, double, Extreme>(values, data, inputs,
                                                                          state, rows);
  }
};

// NOLINTEND(readability-identifier-naming)

/// Passes DuckDB's own `min` or `max` of text just one row for each entry of a dictionary.
template <bool IsMax> class TextExtreme {
public:
  static void wrap(duckdb::AggregateFunction& function) {
    if (function.simple_update == own_update(function.simple_update)) {
      function.simple_update = update;
    }
  }

private:
  /// DuckDB's, which is the one first given.
  static duckdb::aggregate_simple_update_t own_update(duckdb::aggregate_simple_update_t first) {
    static const duckdb::aggregate_simple_update_t kept = first;
    return kept;
  }

  static void update(duckdb::Vector* texts, duckdb::AggregateInputData& data, duckdb::idx_t inputs,
                     duckdb::data_ptr_t state, duckdb::idx_t rows) {
    const auto entries = texts->GetVectorType() == duckdb::VectorType::DICTIONARY_VECTOR
                             ? duckdb::DictionaryVector::DictionarySize(*texts)
                             : duckdb::optional_idx();
    if (!entries.IsValid() || entries.GetIndex() > 8 * rows) {
      own_update(nullptr)(texts, data, inputs, state, rows);
      return;
    }
    const duckdb::SelectionVector& codes = duckdb::DictionaryVector::SelVector(*texts);
    std::vector<std::uint8_t> is_seen(entries.GetIndex());
    duckdb::SelectionVector firsts(rows);
    duckdb::idx_t count = 0;
    for (duckdb::idx_t row = 0; row < rows; ++row) {
      if (std::uint8_t& seen = is_seen[codes.get_index(row)]; seen == 0) {
        seen = 1;
        firsts.set_index(count++, row);
      }
    }
    duckdb::Vector distinct(*texts, firsts, count);
    own_update(nullptr)(&distinct, data, inputs, state, count);
  }
};

template <class Call> bool takes_doubles(const Call& call, std::size_t count) {
  return call.return_type == duckdb::LogicalType::DOUBLE && call.children.size() == count &&
         std::ranges::all_of(call.children, [](const auto& child) {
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
    call.function.simple_update = Extreme<IsMax>::update;
    call.function.SetOrderDependent(duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
  } else if (call.function.name == name && call.children.size() == 1 &&
             call.return_type == duckdb::LogicalType::VARCHAR) {
    TextExtreme<IsMax>::wrap(call.function);
  }
}

void replace_within(duckdb::Expression& expression) {
  duckdb::ExpressionIterator::EnumerateChildren(expression, replace_within);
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

void use_own_kernels(duckdb::LogicalOperator& node) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      node, [](duckdb::unique_ptr<duckdb::Expression>* each) { replace_within(**each); });
}

} // namespace tailrace::query
