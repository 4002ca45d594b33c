#include "tailrace/query/sql/sandbox.hpp"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/planner/planner.hpp>
#include <fmt/format.h>

#include "tailrace/query/sql/arrow_conversion.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/query/table_functions.hpp"

namespace tailrace::query {
namespace {

using duckdb::StatementType;

/// Generators, and what tools and information_schema need to describe tables.
constexpr std::string_view harmless_table_functions =
    "range generate_series unnest repeat repeat_row json_each json_tree summary "
    "duckdb_columns duckdb_constraints duckdb_databases duckdb_dependencies duckdb_functions "
    "duckdb_indexes duckdb_keywords duckdb_schemas duckdb_sequences duckdb_tables duckdb_types "
    "duckdb_views icu_calendar_names pg_timezone_names pragma_collations pragma_show "
    "pragma_table_info pragma_version";
/// Built-in views select from these, and listing columns binds every view. They bind, which does
/// nothing, and are refused when they run.
constexpr std::string_view viewed_table_functions =
    "duckdb_logs duckdb_log_contexts duckdb_settings duckdb_prepared_statements";
/// DuckDB calls a function volatile if it has side effects, and also if it is random.
constexpr std::string_view harmless_volatile_functions =
    "random setseed uuid uuidv4 uuidv7 gen_random_uuid error current_query stats";
/// These claim to be pure. They bind any statement, trust bytes as internal state, or show
/// settings, which can hold the daemon's environment.
constexpr std::string_view unsafe_scalar_functions =
    "json_serialize_plan json_deserialize_sql combine finalize current_setting getenv";

bool is_listed(std::string_view list, std::string_view name) {
  return std::ranges::contains(binlog::split(list, ' '), name);
}

[[noreturn]] void refuse_function(const std::string& name) {
  throw duckdb::PermissionException("%s() is not allowed in remote SQL", name);
}

void restrict_function(duckdb::TableFunctionCatalogEntry& entry,
                       const std::vector<TableFunction>& ours) {
  if (is_listed(harmless_table_functions, entry.name) ||
      std::ranges::contains(ours, entry.name, &TableFunction::name)) {
    return;
  }
  for (duckdb::TableFunction& function : entry.functions.functions) {
    if (is_listed(viewed_table_functions, entry.name)) {
      function.init_global = [](duckdb::ClientContext&, duckdb::TableFunctionInitInput&)
          -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
        throw duckdb::PermissionException("Reading settings or logs is not allowed in remote SQL");
      };
      continue;
    }
    function.bind_replace = nullptr;
    function.bind_operator = nullptr;
    function.bind = [](duckdb::ClientContext&, duckdb::TableFunctionBindInput& input,
                       duckdb::vector<duckdb::LogicalType>&,
                       duckdb::vector<std::string>&) -> duckdb::unique_ptr<duckdb::FunctionData> {
      refuse_function(input.table_function.name);
    };
  }
}

void restrict_function(duckdb::ScalarFunctionCatalogEntry& entry) {
  for (duckdb::ScalarFunction& function : entry.functions.functions) {
    if (function.stability == duckdb::FunctionStability::VOLATILE
            ? is_listed(harmless_volatile_functions, entry.name)
            : !is_listed(unsafe_scalar_functions, entry.name) &&
                  !entry.name.starts_with("__internal")) {
      continue;
    }
    function.bind_extended = nullptr;
    function.bind_expression = nullptr;
    function.bind = [](duckdb::ClientContext&, duckdb::ScalarFunction& bound,
                       duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>&)
        -> duckdb::unique_ptr<duckdb::FunctionData> { refuse_function(bound.name); };
  }
}

void restrict_functions(duckdb::ClientContext& context) {
  const std::vector<TableFunction> ours = table_functions();
  duckdb::Catalog::GetSystemCatalog(context).ScanSchemas(
      context, [&](duckdb::SchemaCatalogEntry& schema) {
        // Each of DuckDB's two sets holds more than one kind of entry.
        const auto visit = [&](duckdb::CatalogEntry& entry) {
          if (entry.type == duckdb::CatalogType::TABLE_FUNCTION_ENTRY) {
            restrict_function(entry.Cast<duckdb::TableFunctionCatalogEntry>(), ours);
          } else if (entry.type == duckdb::CatalogType::SCALAR_FUNCTION_ENTRY) {
            restrict_function(entry.Cast<duckdb::ScalarFunctionCatalogEntry>());
          }
        };
        schema.Scan(duckdb::CatalogType::TABLE_FUNCTION_ENTRY, visit);
        schema.Scan(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY, visit);
      });
}

/// Like `with_plain_errors`, and shows where in the text the mistake is.
template <class Action> auto with_placed_errors(const std::string& sql, Action action) {
  try {
    return action();
  } catch (const duckdb::Exception& exception) {
    duckdb::ErrorData error(exception);
    error.AddErrorLocation(sql);
    throw to_error(error);
  }
}

Statement admit_statement(Session& session, const std::string& sql) {
  // `Session::parse` would expand PRAGMA and IMPORT DATABASE, which reads files.
  duckdb::Parser parser(session.state().connection.context->GetParserOptions());
  with_placed_errors(sql, [&] { parser.ParseQuery(sql); });
  if (parser.statements.size() != 1) {
    throw Error(fmt::format("a call takes one statement, not {}", parser.statements.size()));
  }
  const duckdb::SQLStatement& statement = *parser.statements[0];
  const StatementType type = statement.type == StatementType::EXPLAIN_STATEMENT
                                 ? statement.Cast<duckdb::ExplainStatement>().stmt->type
                                 : statement.type;
  if (type != StatementType::SELECT_STATEMENT &&
      statement.type != StatementType::EXTENSION_STATEMENT) {
    throw Error(duckdb::StatementTypeToString(type) + " statements are not allowed in remote SQL",
                "",
                type == StatementType::MULTI_STATEMENT
                    ? "for PIVOT, list the values with IN (...)"
                    : "it takes SELECT, EXPLAIN of a SELECT and INCREMENTAL_TABLE_COMMIT");
  }
  return Statement(std::make_shared<Statement::State>(std::move(parser.statements[0])));
}

duckdb::vector<std::string> parameter_names(const duckdb::SQLStatement& statement) {
  duckdb::vector<std::string> names;
  for (const auto& [name, number] : statement.named_param_map) {
    names.push_back(name);
  }
  std::ranges::sort(names, {},
                    [&](const auto& name) { return statement.named_param_map.at(name); });
  return names;
}

ParameterValues bind_parameters(Session& session, const duckdb::SQLStatement& statement,
                                const ArrowBatch& row) {
  const auto given = row ? row_values(session, row) : duckdb::child_list_t<duckdb::Value>();
  const auto names = parameter_names(statement);
  if (given.size() != names.size()) {
    throw Error(fmt::format("the statement has {} parameters, and {} values are bound to it",
                            names.size(), given.size()));
  }
  ParameterValues by_name;
  ParameterValues in_order;
  for (std::size_t i = 0; i < names.size(); ++i) {
    in_order.emplace(names[i], given[i].second);
    if (statement.named_param_map.contains(given[i].first)) {
      by_name.emplace(given[i].first, given[i].second);
    }
  }
  return by_name.size() == names.size() ? by_name : in_order;
}

duckdb::LogicalType text_unless_known(const duckdb::LogicalType& type) {
  return type.IsValid() && type.id() != duckdb::LogicalTypeId::ANY ? type
                                                                   : duckdb::LogicalType::VARCHAR;
}

} // namespace

Sandbox::Sandbox(const io::Root& root, const EngineOptions& options, std::uint64_t spill_bytes)
    : engine_(root, options) {
  Session session = engine_.connect();
  duckdb::ClientContext& context = *session.state().connection.context;
  with_plain_errors(
      [&] { context.RunFunctionInTransaction([&] { restrict_functions(context); }); });
  // Not enough alone, but they stand behind the lists.
  session.execute(fmt::format("SET max_temp_directory_size = '{}B';"
                              "SET autoload_known_extensions = false;"
                              "SET enable_external_access = false;"
                              "SET lock_configuration = true",
                              spill_bytes));
}

Session Sandbox::connect(std::shared_ptr<ReadPins> pins) const {
  Session session = engine_.connect();
  if (pins) {
    SessionContext::of(*session.state().connection.context).read_pins = std::move(pins);
  }
  return session;
}

bool Sandbox::is_broken() const {
  return duckdb::ValidChecker::IsInvalidated(*engine_.connect().state().connection.context->db);
}

AdmittedStatement::AdmittedStatement(Session session, const std::string& sql)
    : session_(std::move(session)), statement_(admit_statement(session_, sql)) {}

bool AdmittedStatement::is_commit() const {
  return statement_.state().statement->type == StatementType::EXTENSION_STATEMENT;
}

StatementShape AdmittedStatement::describe(const ArrowBatch& values) {
  const duckdb::SQLStatement& statement = *statement_.state().statement;
  duckdb::ClientContext& context = *session_.state().connection.context;
  StatementShape shape;
  const auto plan = [&] {
    duckdb::Planner planner(context);
    if (values) {
      planner.parameter_data = bind_parameters(session_, statement, values);
    }
    if (!is_commit()) {
      planner.CreatePlan(statement.Copy());
    }
    std::ranges::transform(planner.types, planner.types.begin(), text_unless_known);
    shape.result = arrow_schema(context, planner.types, planner.names);
    const auto names = parameter_names(statement);
    duckdb::vector<duckdb::LogicalType> types;
    for (const std::string& name : names) {
      const auto found = planner.value_map.find(name);
      types.push_back(text_unless_known(
          found != planner.value_map.end() ? found->second->return_type : duckdb::LogicalType()));
    }
    shape.parameters = arrow_schema(context, types, names);
  };
  with_placed_errors(statement.query, [&] { context.RunFunctionInTransaction(plan); });
  return shape;
}

ArrowRows AdmittedStatement::execute(const ArrowBatch& values) {
  return with_plain_errors([&] {
    const duckdb::SQLStatement& statement = *statement_.state().statement;
    return arrow_rows(run_statement(session_.state().connection, statement,
                                    bind_parameters(session_, statement, values)));
  });
}

} // namespace tailrace::query
