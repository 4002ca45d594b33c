#include "tailrace/query/sql/row_filter.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_binder.hpp>

#include "tailrace/query/batch.hpp"
#include "tailrace/query/sql/filters.hpp"
#include "tailrace/query/sql/vectors.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

/// Turns each column name into a place in `fields`.
class ConditionBinder final : public duckdb::ExpressionBinder {
public:
  ConditionBinder(duckdb::Binder& parent, duckdb::ClientContext& client, const Shape& shape)
      : ExpressionBinder(parent, client), shape_(shape) {
    target_type = duckdb::LogicalType::BOOLEAN;
  }

  std::vector<Field> fields;

protected:
  duckdb::BindResult BindExpression(duckdb::unique_ptr<duckdb::ParsedExpression>& expression,
                                    duckdb::idx_t depth, bool is_root) override {
    switch (expression->GetExpressionClass()) {
    case duckdb::ExpressionClass::COLUMN_REF:
      return bind_column(expression->Cast<duckdb::ColumnRefExpression>().GetColumnName());
    case duckdb::ExpressionClass::SUBQUERY:
    case duckdb::ExpressionClass::WINDOW:
    case duckdb::ExpressionClass::PARAMETER:
    case duckdb::ExpressionClass::LAMBDA:
      throw duckdb::BinderException("A filter cannot hold a subquery, window, lambda or parameter");
    default:
      return ExpressionBinder::BindExpression(expression, depth, is_root);
    }
  }

private:
  duckdb::BindResult bind_column(const std::string& name) {
    for (const std::vector<Field>* named : {&shape_.shown, &shape_.hidden}) {
      for (const Field field : *named) {
        if (schema::same_name(shape_.fields[field].name, name)) {
          fields.push_back(field);
          return duckdb::BindResult(duckdb::make_uniq<duckdb::BoundReferenceExpression>(
              sql_type(shape_.fields[field].type), fields.size() - 1));
        }
      }
    }
    throw duckdb::BinderException("The filter names a column %s, which the table does not have",
                                  name);
  }

  const Shape& shape_;
};

std::vector<std::uint32_t> rows_meeting(duckdb::ClientContext& context,
                                        const duckdb::Expression& condition,
                                        const std::vector<Field>& fields, Batch& batch) {
  const std::vector<std::uint32_t> rows = batch.passing_rows();
  std::vector<std::uint32_t> kept;
  if (rows.empty()) {
    return kept;
  }
  std::vector<VectorSource> sources;
  duckdb::vector<duckdb::LogicalType> types;
  for (const binlog::ColumnView& column : batch.columns(fields)) {
    sources.emplace_back(column, rows.size());
    types.push_back(sql_type(column.type));
  }
  duckdb::DataChunk chunk;
  if (!types.empty()) {
    chunk.Initialize(context, types);
  }
  duckdb::ExpressionExecutor executor(context, condition);
  duckdb::SelectionVector passing(STANDARD_VECTOR_SIZE);
  for (std::size_t done = 0; done < rows.size(); done += STANDARD_VECTOR_SIZE) {
    const std::size_t count = std::min<std::size_t>(STANDARD_VECTOR_SIZE, rows.size() - done);
    chunk.Reset();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      sources[i].fill(chunk.data[i], {done, count, &rows[done]});
    }
    chunk.SetCardinality(count);
    for (std::size_t i = 0, found = executor.SelectExpression(chunk, passing); i < found; ++i) {
      kept.push_back(rows[done + passing.get_index(i)]);
    }
  }
  // OR gives its rows branch by branch.
  std::ranges::sort(kept);
  return kept;
}

} // namespace

RowFilter compile_row_filter(duckdb::ClientContext& context, const Shape& shape,
                             const std::string& condition) {
  auto parsed = duckdb::Parser::ParseExpressionList(condition);
  if (parsed.size() != 1) {
    throw duckdb::BinderException("A filter is one condition; join several with AND");
  }
  const auto binder = duckdb::Binder::CreateBinder(context);
  ConditionBinder names(*binder, context, shape);
  const std::shared_ptr<const duckdb::Expression> bound(names.Bind(parsed[0]).release());
  if (bound->IsVolatile()) {
    throw duckdb::BinderException("A filter must give the same answer each time it is asked");
  }
  const auto field_of = [&](const duckdb::Expression& expression) -> std::optional<Field> {
    if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF) {
      return std::nullopt;
    }
    return names.fields[expression.Cast<duckdb::BoundReferenceExpression>().index];
  };
  const auto no_known_values = [](Field) { return std::vector<binlog::ColumnView>(); };
  const Translation found = translate(context, *bound, {shape, field_of, no_known_values});
  if (found.is_exact) {
    return {found.predicate, {}};
  }
  return {found.predicate, [&context, bound, fields = names.fields](Batch& batch) {
            return rows_meeting(context, *bound, fields, batch);
          }};
}

} // namespace tailrace::query
