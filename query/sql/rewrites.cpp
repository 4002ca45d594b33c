#include "tailrace/query/sql/rewrites.hpp"

#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_order.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_top_n.hpp>

#include "tailrace/query/sql/scan.hpp"

namespace tailrace::query {
namespace {

using duckdb::BoundAggregateExpression;
using duckdb::BoundColumnRefExpression;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;
using duckdb::LogicalType;
using duckdb::make_uniq;
using duckdb::unique_ptr;

bool has_volatile(const duckdb::vector<unique_ptr<Expression>>& expressions) {
  return std::ranges::any_of(expressions, [](const auto& each) { return each->IsVolatile(); });
}

/// A scan of a table that reaches an operator through projections alone.
struct Input {
  duckdb::LogicalGet* get = nullptr;
  ScanBinding* binding = nullptr;
  std::shared_ptr<const TableRelation> table;
  /// From the top down.
  std::vector<duckdb::LogicalProjection*> projections;

  std::vector<Field> fields() const {
    std::vector<Field> found;
    for (const duckdb::ColumnIndex& column : get->GetColumnIds()) {
      if (const auto field = binding->field_of(column.GetPrimaryIndex())) {
        found.push_back(*field);
      }
    }
    return found;
  }

  /// The field that an expression of the operator sorts like, if there is one.
  std::optional<Field> field_of(const Expression* expression, std::size_t level = 0) const {
    // DuckDB narrows integers ahead of a sort, which keeps their order.
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      const auto& call = expression->Cast<duckdb::BoundFunctionExpression>();
      return call.function.name.starts_with("__internal_compress_integral")
                 ? field_of(call.children[0].get(), level)
                 : std::nullopt;
    }
    if (expression->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
      return std::nullopt;
    }
    const std::size_t column = expression->Cast<BoundColumnRefExpression>().binding.column_index;
    return level < projections.size()
               ? field_of(projections[level]->expressions[column].get(), level + 1)
               : binding->field_of(get->GetColumnIds()[column].GetPrimaryIndex());
  }

  std::optional<SortKey> sort_key(const duckdb::BoundOrderByNode& order) const {
    const index::Direction direction{order.type == duckdb::OrderType::DESCENDING,
                                     order.null_order == duckdb::OrderByNullType::NULLS_FIRST};
    return field_of(order.expression.get()).transform([&](Field field) {
      return SortKey{field, direction};
    });
  }

  /// Adds the count field to the scan and each projection, and returns a reference to it.
  unique_ptr<Expression> add_count() const {
    const Field field = count_field(*table->table());
    const duckdb::column_t column = duckdb::VIRTUAL_COLUMN_START + field;
    get->virtual_columns.emplace(
        column, duckdb::TableColumn(table->shape().fields[field].name, LogicalType::BIGINT));
    duckdb::ColumnBinding reference(get->table_index, get->GetColumnIds().size());
    if (!get->projection_ids.empty()) {
      get->projection_ids.push_back(reference.column_index);
    }
    get->AddColumnId(column);
    for (auto level = projections.rbegin(); level != projections.rend(); ++level) {
      auto& expressions = (*level)->expressions;
      expressions.push_back(make_uniq<BoundColumnRefExpression>(LogicalType::BIGINT, reference));
      reference = {(*level)->table_index, expressions.size() - 1};
    }
    return make_uniq<BoundColumnRefExpression>(LogicalType::BIGINT, reference);
  }

  void allow_counting(std::vector<Field> read) const {
    binding->request.counting =
        std::make_shared<Counting>(std::move(read), count_field(*table->table()));
    binding->planned.reset();
  }
};

std::optional<Input> input_of(LogicalOperator& parent) {
  Input input;
  LogicalOperator* child = parent.children[0].get();
  for (; child->type == LogicalOperatorType::LOGICAL_PROJECTION; child = child->children[0].get()) {
    if (has_volatile(child->expressions)) {
      return std::nullopt;
    }
    input.projections.push_back(&child->Cast<duckdb::LogicalProjection>());
  }
  if (child->type != LogicalOperatorType::LOGICAL_GET) {
    return std::nullopt;
  }
  input.get = &child->Cast<duckdb::LogicalGet>();
  input.binding = dynamic_cast<ScanBinding*>(input.get->bind_data.get());
  if (input.binding == nullptr || !input.binding->request.uses_indexes) {
    return std::nullopt;
  }
  input.table = std::dynamic_pointer_cast<const TableRelation>(input.binding->relation);
  return input.table ? std::optional(input) : std::nullopt;
}

/// Whether a scan of these fields has a chance of giving equal rows as one: they are the keys of
/// one index, or else strings, which a dictionary may code.
bool may_count(const TableRelation& relation, std::vector<Field> fields) {
  const schema::Table& table = *relation.table();
  std::erase_if(fields, [&](Field field) { return is_partition_field(table, field); });
  const auto has_all = [&](const index::IndexKeys& keys) {
    return std::ranges::all_of(fields, [&](Field field) {
      return field == source_field(table) || std::ranges::contains(keys, field);
    });
  };
  return std::ranges::any_of(index::data_indexes(table), has_all) ||
         std::ranges::all_of(
             fields, [&](Field field) { return relation.shape().fields[field].type.is_text(); });
}

/// `sum` with the type of `count`, and its 0 for no rows.
struct SumOfCounts {
  // NOLINTBEGIN(readability-identifier-naming): DuckDB calls them by these names
  template <class State> static void Initialize(State& state) { state = 0; }
  template <class Count, class State, class>
  static void Operation(State& state, const Count& count, duckdb::AggregateUnaryInput& /*input*/) {
    state += count;
  }
  template <class Count, class State, class>
  static void ConstantOperation(State& state, const Count& count,
                                duckdb::AggregateUnaryInput& /*input*/, duckdb::idx_t rows) {
    state += count * static_cast<Count>(rows);
  }
  template <class State, class>
  static void Combine(const State& source, State& target, duckdb::AggregateInputData& /*input*/) {
    target += source;
  }
  template <class Result, class State>
  static void Finalize(State& state, Result& result, duckdb::AggregateFinalizeData& /*data*/) {
    result = state;
  }
  static bool IgnoreNull() { return true; }
  // NOLINTEND(readability-identifier-naming)
};

bool is_count(const BoundAggregateExpression& call) {
  return !call.IsDistinct() &&
         (call.function.name == "count_star" || (call.function.name == "count" && !call.filter));
}

/// Whether repeats of a row make no difference to it.
bool ignores_repeats(const BoundAggregateExpression& call) {
  const std::string& name = call.function.name;
  return call.IsDistinct() ? name == "count"
                           : (name == "min" || name == "max") && call.children.size() == 1;
}

void count_in_scan(duckdb::LogicalAggregate& aggregate) {
  const auto input = input_of(aggregate);
  const auto is_supported = [](const unique_ptr<Expression>& expression) {
    const auto& call = expression->Cast<BoundAggregateExpression>();
    return (is_count(call) || ignores_repeats(call)) && !(call.filter && call.filter->IsVolatile());
  };
  if (!input || has_volatile(aggregate.groups) || has_volatile(aggregate.expressions) ||
      !std::ranges::all_of(aggregate.expressions, is_supported) ||
      !may_count(*input->table, input->fields())) {
    return;
  }
  input->allow_counting(input->fields());
  const unique_ptr<Expression> count = input->add_count();
  for (const auto& expression : aggregate.expressions) {
    auto& call = expression->Cast<BoundAggregateExpression>();
    if (!is_count(call)) {
      continue;
    }
    if (!call.children.empty()) {
      auto is_value = make_uniq<duckdb::BoundOperatorExpression>(
          duckdb::ExpressionType::OPERATOR_IS_NOT_NULL, LogicalType::BOOLEAN);
      is_value->children.swap(call.children);
      call.filter = std::move(is_value);
    }
    call.children.push_back(count->Copy());
    call.function = duckdb::AggregateFunction::UnaryAggregate<std::int64_t, std::int64_t,
                                                              std::int64_t, SumOfCounts>(
        LogicalType::BIGINT, LogicalType::BIGINT);
    call.function.name = "sum_of_counts";
  }
}

void skip_repeats_in_scan(duckdb::LogicalDistinct& distinct) {
  const auto input = input_of(distinct);
  if (input && distinct.distinct_type == duckdb::DistinctType::DISTINCT &&
      may_count(*input->table, input->fields())) {
    input->allow_counting(input->fields());
  }
}

void sort_in_scan(duckdb::ClientContext& context, unique_ptr<LogicalOperator>& node) {
  auto& order = node->Cast<duckdb::LogicalOrder>();
  const auto input = input_of(order);
  if (!input) {
    return;
  }
  SortRequest request{.fields = input->fields(),
                      .budget_bytes = context.db->config.options.maximum_memory / 2};
  for (const duckdb::BoundOrderByNode& term : order.orders) {
    const auto key = input->sort_key(term);
    if (!key) {
      return;
    }
    request.order.push_back(*key);
  }
  const auto sorted = sorted_by_index(input->table, *input->binding->plan(), std::move(request));
  if (!sorted) {
    return;
  }
  input->binding->relation = sorted;
  input->binding->planned.reset();
  input->get->function.order_preservation_type = duckdb::OrderPreservationType::FIXED_ORDER;
  // A filter without conditions only chooses columns, as the sort did besides.
  auto columns = make_uniq<duckdb::LogicalFilter>();
  columns->projection_map = std::move(order.projection_map);
  columns->children = std::move(order.children);
  node = std::move(columns);
}

void rewrite(duckdb::OptimizerExtensionInput& extension, unique_ptr<LogicalOperator>& node) {
  for (auto& child : node->children) {
    rewrite(extension, child);
  }
  use_own_kernels(*node);
  if (node->type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
    count_in_scan(node->Cast<duckdb::LogicalAggregate>());
  } else if (node->type == LogicalOperatorType::LOGICAL_DISTINCT) {
    skip_repeats_in_scan(node->Cast<duckdb::LogicalDistinct>());
  } else if (node->type == LogicalOperatorType::LOGICAL_ORDER_BY) {
    sort_in_scan(extension.context, node);
  } else if (node->type == LogicalOperatorType::LOGICAL_TOP_N) {
    if (const auto input = input_of(*node)) {
      input->binding->top_key = input->sort_key(node->Cast<duckdb::LogicalTopN>().orders.front());
    }
  }
}

} // namespace

void register_rewrites(duckdb::DatabaseInstance& database) {
  duckdb::OptimizerExtension extension;
  extension.optimize_function = rewrite;
  duckdb::OptimizerExtension::Register(database.config, extension);
}

} // namespace tailrace::query
