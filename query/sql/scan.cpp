#include "tailrace/query/sql/scan.hpp"

#include <atomic>
#include <duckdb/execution/partition_info.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/table/column_segment.hpp>

#include "tailrace/query/batch.hpp"
#include "tailrace/query/sql/catalog.hpp"
#include "tailrace/query/sql/filters.hpp"
#include "tailrace/query/sql/row_filter.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/query/sql/vectors.hpp"
#include "tailrace/query/table_functions.hpp"

namespace tailrace::query {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::LogicalType;
using duckdb::make_uniq;
using duckdb::TableFilter;
using duckdb::unique_ptr;

/// A filter of DuckDB's on one of the scan's output columns.
struct OutputFilter {
  std::size_t column;
  const TableFilter* filter;
};

/// Shared by the threads of one scan.
struct Scan final : duckdb::GlobalTableFunctionState {
  std::shared_ptr<Snapshot> snapshot;
  std::shared_ptr<const ScanPlan> plan;
  std::shared_ptr<ScanLog> log;
  std::vector<std::optional<Field>> fields;
  /// Those that no Predicate can stand for.
  std::vector<OutputFilter> residual;
  /// Those of ORDER BY … LIMIT, which rule out more as the query goes on.
  std::vector<OutputFilter> tightening;
  std::atomic<std::size_t> next_unit = 0;

  duckdb::idx_t MaxThreads() const override { return std::max<std::size_t>(plan->units.size(), 1); }
};

bool is_tightening(const TableFilter& filter) {
  return filter.filter_type == duckdb::TableFilterType::OPTIONAL_FILTER &&
         filter.DebugToString().contains("Dynamic Filter");
}

/// Gives each part of a filter to whoever can apply it. DuckDB counts on all but the optional ones.
void add_filter(Scan& scan, ScanRequest& request, const Shape& shape, OutputFilter output) {
  if (output.filter->filter_type == duckdb::TableFilterType::CONJUNCTION_AND) {
    for (const auto& part : output.filter->Cast<duckdb::ConjunctionAndFilter>().child_filters) {
      add_filter(scan, request, shape, {output.column, part.get()});
    }
    return;
  }
  const Translation found = translate(*output.filter, shape, scan.fields[output.column].value());
  if (found.is_exact) {
    request.filter = Predicate::all_of({request.filter, found.predicate});
    return;
  }
  request.hint = Predicate::all_of({request.hint, found.predicate});
  const bool is_optional = output.filter->filter_type == duckdb::TableFilterType::OPTIONAL_FILTER;
  if (!is_optional || found.predicate.is_always()) {
    scan.residual.push_back(output);
    if (request.uses_indexes && is_tightening(*output.filter)) {
      scan.tightening.push_back(output);
    }
  }
}

unique_ptr<duckdb::GlobalTableFunctionState> start_scan(ClientContext& context,
                                                        duckdb::TableFunctionInitInput& input) {
  const auto& binding = input.bind_data->Cast<ScanBinding>();
  auto scan = make_uniq<Scan>();
  scan->snapshot = binding.snapshot.lock();
  TAILRACE_ASSERT(scan->snapshot);
  scan->log = SessionContext::of(context).log.lock();
  for (const duckdb::column_t column : input.column_ids) {
    scan->fields.push_back(binding.field_of(column));
  }
  // A plan may be used up by reading it, and a recursive query runs its scans many times.
  scan->plan = std::exchange(binding.planned, {}).lock();
  if (scan->plan && !input.filters) {
    return scan;
  }
  ScanRequest request = binding.request;
  if (input.filters) {
    for (const auto& [column, filter] : input.filters->filters) {
      add_filter(*scan, request, binding.relation->shape(), {column, filter.get()});
    }
  }
  ScanPlan plan = binding.relation->plan(*scan->snapshot, request);
  if (const auto key = binding.top_key) {
    std::ranges::stable_sort(plan.units, {}, [&](const ScanUnit& unit) {
      const storage::Bounds bounds = unit.source->bounds(key->field);
      return key->direction.is_descending ? ~bounds.max : bounds.min;
    });
  }
  scan->plan = std::make_shared<ScanPlan>(std::move(plan));
  return scan;
}

/// One thread's part of a scan.
class Reader final : public duckdb::LocalTableFunctionState {
public:
  Reader(ClientContext& context, Scan& scan, const Shape& shape)
      : context_(context), scan_(scan), shape_(shape) {
    for (const OutputFilter& output : scan.residual) {
      filter_states_.push_back(duckdb::TableFilterState::Initialize(context, *output.filter));
    }
  }

  std::size_t unit() const { return unit_; }

  /// Leaves the chunk empty at the end.
  void read(duckdb::DataChunk& chunk) {
    while (chunk.size() == 0 && (has_rows() || open_next())) {
      const std::size_t count =
          std::min<std::size_t>(STANDARD_VECTOR_SIZE, batch_->count() - done_);
      const RowSpan rows{done_, count, batch_->selection() ? batch_->selection() + done_ : nullptr};
      done_ += count;
      for (std::size_t i = 0; i < sources_.size(); ++i) {
        if (sources_[i]) {
          sources_[i]->fill(chunk.data[i], rows);
        } else {
          chunk.data[i].SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
          duckdb::ConstantVector::SetNull(chunk.data[i], true);
        }
      }
      chunk.SetCardinality(count);
      apply_residual(chunk);
    }
  }

private:
  bool has_rows() const { return batch_ && done_ < batch_->count(); }

  bool open_next() {
    const std::vector<ScanUnit>& units = scan_.plan->units;
    sources_.clear();
    batch_.reset();
    done_ = 0;
    while (!has_rows()) {
      if (context_.interrupted) {
        throw duckdb::InterruptException();
      }
      const std::size_t next = scan_.next_unit++;
      if (next >= units.size()) {
        return false;
      }
      unit_ = next;
      if (const ScanUnit unit = tightened(units[next]); !unit.hint.is_never()) {
        if (scan_.log) {
          scan_.log->add(unit);
        }
        batch_.emplace(unit);
      }
    }
    for (const std::optional<Field> field : scan_.fields) {
      if (!field) {
        sources_.emplace_back();
      } else if (const auto value = batch_->constant(*field)) {
        sources_.emplace_back(VectorSource::constant(*value));
      } else {
        sources_.emplace_back(VectorSource(batch_->column(*field), batch_->count()));
      }
    }
    return true;
  }

  ScanUnit tightened(ScanUnit unit) const {
    for (const OutputFilter& output : scan_.tightening) {
      const Translation now = translate(*output.filter, shape_, *scan_.fields[output.column]);
      unit.hint =
          Predicate::all_of({unit.hint, within_bounds(*unit.source, shape_, now.predicate)});
    }
    return unit;
  }

  void apply_residual(duckdb::DataChunk& chunk) {
    duckdb::SelectionVector passing;
    duckdb::idx_t count = chunk.size();
    for (std::size_t i = 0; i < filter_states_.size() && count > 0; ++i) {
      duckdb::Vector& values = chunk.data[scan_.residual[i].column];
      duckdb::UnifiedVectorFormat format;
      values.ToUnifiedFormat(chunk.size(), format);
      duckdb::ColumnSegment::FilterSelection(passing, values, format, *scan_.residual[i].filter,
                                             *filter_states_[i], chunk.size(), count);
    }
    if (count == 0) {
      chunk.Reset();
    } else if (count < chunk.size()) {
      chunk.Slice(passing, count);
    }
  }

  ClientContext& context_;
  Scan& scan_;
  const Shape& shape_;
  std::vector<unique_ptr<duckdb::TableFilterState>> filter_states_;
  std::size_t unit_ = 0;
  std::optional<Batch> batch_;
  std::vector<std::optional<VectorSource>> sources_;
  std::size_t done_ = 0; ///< of the batch's passing rows
};

/// Takes over the filters that a Predicate can stand for, and learns what it can from the others.
void take_filters(ClientContext& context, duckdb::LogicalGet& get, FunctionData* data,
                  duckdb::vector<unique_ptr<duckdb::Expression>>& filters) {
  auto& binding = data->Cast<ScanBinding>();
  const auto field_of = [&](const duckdb::Expression& expression) -> std::optional<Field> {
    if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) {
      return std::nullopt;
    }
    const auto column = expression.Cast<duckdb::BoundColumnRefExpression>().binding;
    return column.table_index == get.table_index
               ? binding.field_of(get.GetColumnIds()[column.column_index].GetPrimaryIndex())
               : std::nullopt;
  };
  const auto known_values = [&](Field field) {
    return binding.relation->known_values(*snapshot_of(context), field);
  };
  const ExpressionScope scope{binding.relation->shape(), field_of, known_values};
  std::vector<Predicate> parts{binding.request.filter};
  std::erase_if(filters, [&](const auto& filter) {
    const Translation found = translate(context, *filter, scope);
    parts.push_back(found.predicate);
    return found.is_exact;
  });
  binding.request.filter = Predicate::all_of(parts);
  binding.planned.reset();
}

unique_ptr<duckdb::NodeStatistics> estimate_rows(ClientContext&, const FunctionData* data) {
  // DuckDB's own guess is that a filter passes one row in five.
  constexpr std::size_t rows_for_each_passing = 5;
  const auto plan = data->Cast<ScanBinding>().plan();
  std::size_t rows = 0;
  for (const ScanUnit& unit : plan->units) {
    rows += 1 + (unit.rows() / (unit.filter.is_always() ? 1 : rows_for_each_passing));
  }
  return make_uniq<duckdb::NodeStatistics>(rows, std::max<std::size_t>(rows, plan->rows()));
}

/// The range of an integer column lets DuckDB group by it without hashing, and sum it narrowly.
unique_ptr<duckdb::BaseStatistics> column_range(ClientContext&, const FunctionData* data,
                                                duckdb::column_t column) {
  const auto& binding = data->Cast<ScanBinding>();
  const auto field = binding.field_of(column);
  if (!field || !binding.request.uses_indexes) {
    return nullptr;
  }
  const LogicalType type = sql_type(binding.relation->shape().fields[*field].type);
  if (!type.IsIntegral()) {
    return nullptr;
  }
  const storage::Bounds bounds = binding.plan()->bounds(*field);
  duckdb::Value min = duckdb::Value::BIGINT(bounds.min);
  duckdb::Value max = duckdb::Value::BIGINT(bounds.max);
  if (!bounds.has_values() || !min.DefaultTryCastAs(type) || !max.DefaultTryCastAs(type)) {
    return nullptr;
  }
  auto range = duckdb::NumericStats::CreateEmpty(type);
  duckdb::NumericStats::SetMin(range, min);
  duckdb::NumericStats::SetMax(range, max);
  range.SetHasNoNull();
  if (bounds.has_nulls) {
    range.SetHasNull();
  }
  return range.ToUnique();
}

duckdb::InsertionOrderPreservingMap<std::string> explain(const Relation& relation,
                                                         const ScanPlan* plan) {
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines.insert("Table", relation.name());
  if (plan != nullptr) {
    for (const auto& [heading, text] : plan->notes) {
      lines.insert(heading, std::string(text));
    }
  }
  return lines;
}

struct Definition final : duckdb::TableFunctionInfo {
  explicit Definition(TableFunction given) : function(std::move(given)) {}
  TableFunction function;
};

LogicalType parameter_type(Parameter parameter) {
  constexpr std::array types{LogicalType::VARCHAR, LogicalType::ANY, LogicalType::BOOLEAN,
                             LogicalType::BIGINT, LogicalType::INTERVAL};
  return types.at(static_cast<std::size_t>(parameter));
}

Argument to_argument(const std::string& function, Parameter parameter, const duckdb::Value& value) {
  if (value.IsNull()) {
    throw Error("an argument is NULL", function);
  }
  switch (parameter) {
  case Parameter::text:
    return value.ToString();
  case Parameter::boolean:
    return value.GetValue<bool>();
  case Parameter::integer:
    return value.GetValue<std::int64_t>();
  case Parameter::interval:
    return duckdb::Interval::GetNanoseconds(value.GetValue<duckdb::interval_t>());
  case Parameter::texts:
    break;
  }
  const bool is_list = value.type().id() == duckdb::LogicalTypeId::LIST;
  std::vector<std::string> texts;
  for (const auto& item :
       is_list ? duckdb::ListValue::GetChildren(value) : duckdb::vector<duckdb::Value>{value}) {
    texts.push_back(std::get<std::string>(to_argument(function, Parameter::text, item)));
  }
  return texts;
}

unique_ptr<FunctionData> bind_function(ClientContext& context,
                                       duckdb::TableFunctionBindInput& input,
                                       duckdb::vector<LogicalType>& types,
                                       duckdb::vector<std::string>& names) {
  const TableFunction& function = input.info->Cast<Definition>().function;
  Arguments arguments{.compile_filter = std::bind_front(compile_row_filter, std::ref(context)),
                      .read_pins = SessionContext::of(context).read_pins};
  for (std::size_t i = 0; i < function.positional.size(); ++i) {
    arguments.positional.push_back(
        to_argument(function.name, function.positional[i], input.inputs[i]));
  }
  for (const auto& [name, parameter] : function.named) {
    if (const auto given = input.named_parameters.find(name);
        given != input.named_parameters.end()) {
      arguments.named[name] = to_argument(function.name, parameter, given->second);
    }
  }
  const auto relation = function.bind(*snapshot_of(context), arguments);
  for (const Field field : relation->shape().shown) {
    names.push_back(relation->shape().fields[field].name);
    types.push_back(sql_type(relation->shape().fields[field].type));
  }
  if (input.binder) {
    input.binder->SetAlwaysRequireRebind();
  }
  return make_uniq<ScanBinding>(context, relation);
}

} // namespace

ScanBinding::ScanBinding(ClientContext& context, std::shared_ptr<const Relation> scanned)
    : relation(std::move(scanned)),
      request{.uses_indexes = SessionContext::of(context).options.uses_indexes},
      snapshot(snapshot_of(context)) {}

std::shared_ptr<const ScanPlan> ScanBinding::plan() const {
  const auto held = snapshot.lock();
  auto plan = planned.lock();
  if (!plan && held) {
    plan = std::make_shared<ScanPlan>(relation->plan(*held, request));
    held->keep(plan);
    planned = plan;
  }
  return plan;
}

std::optional<Field> ScanBinding::field_of(duckdb::column_t column) const {
  if (column == duckdb::COLUMN_IDENTIFIER_EMPTY) {
    return std::nullopt;
  }
  return duckdb::IsVirtualColumn(column) ? column - duckdb::VIRTUAL_COLUMN_START
                                         : relation->shape().shown.at(column);
}

duckdb::virtual_column_map_t virtual_columns(const Shape& shape) {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BOOLEAN));
  for (const Field field : shape.hidden) {
    const Shape::Column& column = shape.fields[field];
    columns.emplace(duckdb::VIRTUAL_COLUMN_START + field,
                    duckdb::TableColumn(column.name, sql_type(column.type)));
  }
  return columns;
}

duckdb::TableFunction scan_function(const std::string& name) {
  duckdb::TableFunction function(
      name, {}, [](ClientContext&, duckdb::TableFunctionInput& input, duckdb::DataChunk& chunk) {
        input.local_state->Cast<Reader>().read(chunk);
      });
  function.init_global = start_scan;
  function.init_local =
      [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput& input,
         duckdb::GlobalTableFunctionState* scan) -> unique_ptr<duckdb::LocalTableFunctionState> {
    return make_uniq<Reader>(context.client, scan->Cast<Scan>(),
                             input.bind_data->Cast<ScanBinding>().relation->shape());
  };
  // The unit's number lets DuckDB put the threads' rows back in order.
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<Reader>().unit());
  };
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.pushdown_complex_filter = take_filters;
  function.cardinality = estimate_rows;
  function.statistics = column_range;
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> data) {
    return virtual_columns(data->Cast<ScanBinding>().relation->shape());
  };
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> data) {
    auto entry = data->Cast<ScanBinding>().entry;
    return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    const auto& binding = input.bind_data->Cast<ScanBinding>();
    return explain(*binding.relation, binding.plan().get());
  };
  function.dynamic_to_string = [](duckdb::TableFunctionDynamicToStringInput& input) {
    return explain(*input.bind_data->Cast<ScanBinding>().relation,
                   input.global_state->Cast<Scan>().plan.get());
  };
  // DuckDB copies and compares plans by serializing them. Left to itself it would leave out the
  // filters that were taken over; told this, it does without.
  function.serialize = [](duckdb::Serializer&, duckdb::optional_ptr<FunctionData>,
                          const duckdb::TableFunction&) {
    throw duckdb::NotImplementedException("A scan of a Tailrace table cannot be serialized");
  };
  function.deserialize = [](duckdb::Deserializer&,
                            duckdb::TableFunction&) -> unique_ptr<FunctionData> { return nullptr; };
  function.verify_serialization = false;
  return function;
}

void register_table_functions(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, database_name);
  for (const TableFunction& definition : table_functions()) {
    duckdb::TableFunction function = scan_function(definition.name);
    for (const Parameter parameter : definition.positional) {
      function.arguments.push_back(parameter_type(parameter));
    }
    for (const auto& [name, parameter] : definition.named) {
      function.named_parameters[name] = parameter_type(parameter);
    }
    function.bind = bind_function;
    function.function_info = duckdb::make_shared_ptr<Definition>(definition);
    loader.RegisterFunction(std::move(function));
  }
}

} // namespace tailrace::query
