#include "tailrace/daemon/flight/wire/catalogue.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/type.h>
#include <arrow/util/config.h>

#include "tailrace/daemon/flight/wire/status.hpp"

namespace tailrace::flight {
namespace {

namespace fsql = arrow::flight::sql;
using fsql::SqlSchema;

class RowsReader final : public arrow::RecordBatchReader {
public:
  explicit RowsReader(ArrowRows rows) : rows_(std::move(rows)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_.schema; }
  arrow::Status ReadNext(ArrowBatch* batch) override {
    return guarded([&] {
      *batch = rows_.next();
      return arrow::Status::OK();
    });
  }

private:
  ArrowRows rows_;
};

std::string quoted_with(char quote, std::string_view text) {
  std::string quoted(1, quote);
  for (const char c : text) {
    quoted.append(c == quote ? 2 : 1, c);
  }
  return quoted + quote;
}

/// A condition on a row of information_schema. Names ignore case, as they do in SQL.
std::string matching(const std::string& column, const std::optional<std::string>& pattern) {
  return pattern ? " AND " + column + " ILIKE " + quoted_with('\'', *pattern) + " ESCAPE '\\'" : "";
}

std::string in_catalogue(const std::string& column, const std::optional<std::string>& catalogue) {
  return " WHERE " + column + " = current_database()" +
         (catalogue ? " AND " + column + " = " + quoted_with('\'', *catalogue) : "");
}

InfoResult info_for(const std::shared_ptr<arrow::Schema>& schema,
                    const arrow::flight::FlightDescriptor& descriptor) {
  ARROW_ASSIGN_OR_RAISE(auto info,
                        arrow::flight::FlightInfo::Make(*schema, descriptor,
                                                        {{{descriptor.cmd}, {}, {}, ""}}, -1, -1));
  return std::make_unique<arrow::flight::FlightInfo>(std::move(info));
}

StreamResult no_rows(const std::shared_ptr<arrow::Schema>& schema) {
  return stream_of({schema, [] { return nullptr; }});
}

const std::shared_ptr<arrow::Schema>& tables_schema(const fsql::GetTables& command) {
  return command.include_schema ? SqlSchema::GetTablesSchemaWithIncludedSchema()
                                : SqlSchema::GetTablesSchema();
}

/// The numbers are JDBC's and ODBC's.
constexpr std::string_view type_info_sql = R"(
  SELECT name, code, size, prefix, CASE WHEN prefix IS NOT NULL THEN '''' END,
         CASE WHEN code = 3 THEN ['precision', 'scale'] END, 1, code = 12, 3,
         CASE WHEN prefix IS NULL AND code <> -7 THEN false END, code = 3, false, name,
         CASE WHEN code = 3 THEN 0 END, CASE WHEN code = 3 THEN 38 END, code, NULL::INT,
         CASE WHEN prefix IS NULL AND code <> -7 THEN 10 END, NULL::INT
  FROM (VALUES ('BOOLEAN', -7, 1, NULL), ('TINYINT', -6, 3, NULL), ('BIGINT', -5, 19, NULL),
               ('BLOB', -3, NULL, ''''), ('DECIMAL', 3, 38, NULL), ('INTEGER', 4, 10, NULL),
               ('SMALLINT', 5, 5, NULL), ('FLOAT', 7, 7, NULL), ('DOUBLE', 8, 15, NULL),
               ('VARCHAR', 12, NULL, ''''), ('DATE', 91, 10, 'DATE '''),
               ('TIME_NS', 92, 18, 'TIME_NS '''), ('TIMESTAMP_NS', 93, 29, 'TIMESTAMP_NS '''))
       types(name, code, size, prefix))";

/// Tools read many of these without allowing for one that is missing.
fsql::SqlInfoResultMap sql_info() {
  using enum fsql::SqlInfoOptions::SqlInfo;
  using Words = std::vector<std::string>;
  using namespace std::string_literals;
  fsql::SqlInfoResultMap info{
      {FLIGHT_SQL_SERVER_NAME, "Tailrace"s},
      {FLIGHT_SQL_SERVER_VERSION, std::string(TAILRACE_VERSION)},
      {FLIGHT_SQL_SERVER_ARROW_VERSION, std::string(ARROW_VERSION_STRING)},
      {FLIGHT_SQL_SERVER_TRANSACTION, 0},
      {SQL_IDENTIFIER_CASE, 1},
      {SQL_QUOTED_IDENTIFIER_CASE, 1},
      {SQL_IDENTIFIER_QUOTE_CHAR, "\""s},
      {SQL_NULL_ORDERING, 3},
      {SQL_KEYWORDS,
       Words{"ANTI", "ASOF", "ILIKE", "LIMIT", "PIVOT", "QUALIFY", "SEMI", "UNPIVOT"}},
      {SQL_NUMERIC_FUNCTIONS,
       Words{"abs", "ceil", "exp", "floor", "ln", "mod", "power", "round", "sign", "sqrt"}},
      {SQL_STRING_FUNCTIONS, Words{"concat", "left", "length", "lower", "ltrim", "replace", "right",
                                   "rtrim", "substring", "upper"}},
      {SQL_SYSTEM_FUNCTIONS, Words{"current_database", "ifnull", "version"}},
      {SQL_DATETIME_FUNCTIONS,
       Words{"date_trunc", "day", "hour", "local_time", "minute", "month", "now", "today", "year"}},
      {SQL_SEARCH_STRING_ESCAPE, "\\"s},
      {SQL_EXTRA_NAME_CHARACTERS, "$"s},
      {SQL_SUPPORTS_CONVERT, std::unordered_map<std::int32_t, std::vector<std::int32_t>>()},
      {SQL_SCHEMA_TERM, "namespace"s},
      {SQL_PROCEDURE_TERM, "procedure"s},
      {SQL_CATALOG_TERM, "catalog"s},
      // The JDBC driver reads this one as 64 bits.
      {SQL_DEFAULT_TRANSACTION_ISOLATION, std::int64_t{0}},
      // Sets of bits.
      {SQL_SUPPORTED_GROUP_BY, 0b11},
      {SQL_SUPPORTED_GRAMMAR, 0b11},
      {SQL_ANSI92_SUPPORTED_LEVEL, 0b1},
      {SQL_OUTER_JOINS_SUPPORT_LEVEL, 0b110},
      {SQL_SUPPORTED_SUBQUERIES, 0b1111},
      {SQL_SUPPORTED_UNIONS, 0b11},
      {SQL_SUPPORTED_RESULT_SET_TYPES, 0b10},
      {SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY, 0b10}};
  for (const auto key :
       {FLIGHT_SQL_SERVER_SQL, FLIGHT_SQL_SERVER_CANCEL, FLIGHT_SQL_SERVER_BULK_INGESTION,
        SQL_ALL_TABLES_ARE_SELECTABLE, SQL_SUPPORTS_COLUMN_ALIASING, SQL_NULL_PLUS_NULL_IS_NULL,
        SQL_SUPPORTS_TABLE_CORRELATION_NAMES, SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY,
        SQL_SUPPORTS_ORDER_BY_UNRELATED, SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE, SQL_CATALOG_AT_START,
        SQL_CORRELATED_SUBQUERIES_SUPPORTED, SQL_NAMED_PARAMETERS_SUPPORTED}) {
    info.emplace(key, true);
  }
  for (const auto key :
       {FLIGHT_SQL_SERVER_READ_ONLY, FLIGHT_SQL_SERVER_SUBSTRAIT,
        FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, SQL_DDL_CATALOG, SQL_DDL_SCHEMA,
        SQL_DDL_TABLE, SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES,
        SQL_SUPPORTS_NON_NULLABLE_COLUMNS, SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY,
        SQL_SELECT_FOR_UPDATE_SUPPORTED, SQL_STORED_PROCEDURES_SUPPORTED,
        SQL_MAX_ROW_SIZE_INCLUDES_BLOBS, SQL_TRANSACTIONS_SUPPORTED,
        SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT, SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED,
        SQL_BATCH_UPDATES_SUPPORTED, SQL_SAVEPOINTS_SUPPORTED, SQL_LOCATORS_UPDATE_COPY,
        SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED}) {
    info.emplace(key, false);
  }
  for (const auto key :
       {SQL_SCHEMAS_SUPPORTED_ACTIONS, SQL_CATALOGS_SUPPORTED_ACTIONS,
        SQL_SUPPORTED_POSITIONED_COMMANDS, SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS,
        SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_UNSPECIFIED,
        SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_SENSITIVE,
        SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_INSENSITIVE}) {
    info.emplace(key, 0);
  }
  // A limit of 0 is none, or one that is not known.
  for (std::int32_t key = SQL_MAX_BINARY_LITERAL_LENGTH; key <= SQL_MAX_USERNAME_LENGTH; ++key) {
    info.emplace(key, std::int64_t{0});
  }
  return info;
}

} // namespace

std::string header_of(const Context& context, std::string_view name) {
  const auto found = context.incoming_headers().find(name);
  return found != context.incoming_headers().end() ? std::string(found->second) : "";
}

Call call_of(const Context& context) {
  return {header_of(context, "authorization"), context.peer(),
          [&context] { return context.is_cancelled(); }};
}

StreamResult stream_of(ArrowRows rows) {
  return std::make_unique<arrow::flight::RecordBatchStream>(
      std::make_shared<RowsReader>(std::move(rows)));
}

CatalogueServer::CatalogueServer(Service& service) : service_(&service) {
  for (const auto& [key, value] : sql_info()) {
    RegisterSqlInfo(key, value);
  }
}

ArrowRows CatalogueServer::select(const Context& context, const std::string& sql) const {
  const Call call = call_of(context);
  return service_->read(call, service_->plan(call, service_->handle_of(sql)).ticket);
}

StreamResult CatalogueServer::answer(const Context& context,
                                     const std::shared_ptr<arrow::Schema>& schema,
                                     const std::string& sql) const {
  return guarded([&] {
    const auto next = [schema, rows = select(context, sql)] {
      const ArrowBatch batch = rows.next();
      return batch ? arrow::RecordBatch::Make(schema, batch->num_rows(), batch->columns()) : batch;
    };
    return stream_of({schema, next});
  });
}

InfoResult CatalogueServer::GetFlightInfoCatalogs(const Context&, const Descriptor& descriptor) {
  return info_for(SqlSchema::GetCatalogsSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetCatalogs(const Context& context) {
  return answer(context, SqlSchema::GetCatalogsSchema(), "SELECT current_database()");
}

InfoResult CatalogueServer::GetFlightInfoSchemas(const Context&, const fsql::GetDbSchemas&,
                                                 const Descriptor& descriptor) {
  return info_for(SqlSchema::GetDbSchemasSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetDbSchemas(const Context& context,
                                             const fsql::GetDbSchemas& command) {
  return answer(context, SqlSchema::GetDbSchemasSchema(),
                "SELECT DISTINCT database_name, schema_name FROM duckdb_tables()" +
                    in_catalogue("database_name", command.catalog) +
                    matching("schema_name", command.db_schema_filter_pattern) + " ORDER BY ALL");
}

InfoResult CatalogueServer::GetFlightInfoTables(const Context&, const fsql::GetTables& command,
                                                const Descriptor& descriptor) {
  return info_for(tables_schema(command), descriptor);
}

StreamResult CatalogueServer::DoGetTables(const Context& context, const fsql::GetTables& command) {
  const auto& schema = tables_schema(command);
  if (!command.table_types.empty() && !std::ranges::contains(command.table_types, "TABLE")) {
    return no_rows(schema);
  }
  const std::string sql =
      "SELECT database_name, schema_name, table_name, 'TABLE' FROM duckdb_tables()" +
      in_catalogue("database_name", command.catalog) +
      matching("schema_name", command.db_schema_filter_pattern) +
      matching("table_name", command.table_name_filter_pattern) + " ORDER BY ALL";
  if (!command.include_schema) {
    return answer(context, schema, sql);
  }
  return guarded([&] {
    const auto next = [this, &context, rows = select(context, sql)] {
      const ArrowBatch batch = rows.next();
      return batch ? with_table_schemas(context, *batch) : batch;
    };
    return stream_of({schema, next});
  });
}

ArrowBatch CatalogueServer::with_table_schemas(const Context& context,
                                               const arrow::RecordBatch& tables) const {
  arrow::ArrayVector columns = tables.columns();
  const auto name = [&](std::size_t column, std::int64_t row) {
    return quoted_with('"', static_cast<const arrow::StringArray&>(*columns[column]).GetView(row));
  };
  arrow::BinaryBuilder schemas;
  for (std::int64_t row = 0; row < tables.num_rows(); ++row) {
    const std::string sql = "FROM " + name(0, row) + "." + name(1, row) + "." + name(2, row);
    const auto schema = service_->describe(call_of(context), service_->handle_of(sql));
    check_call(schemas.Append(std::string_view(*call_value(arrow::ipc::SerializeSchema(*schema)))));
  }
  columns.push_back(call_value(schemas.Finish()));
  return arrow::RecordBatch::Make(SqlSchema::GetTablesSchemaWithIncludedSchema(), tables.num_rows(),
                                  columns);
}

InfoResult CatalogueServer::GetFlightInfoTableTypes(const Context&, const Descriptor& descriptor) {
  return info_for(SqlSchema::GetTableTypesSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetTableTypes(const Context& context) {
  return answer(context, SqlSchema::GetTableTypesSchema(), "SELECT 'TABLE'");
}

InfoResult CatalogueServer::GetFlightInfoXdbcTypeInfo(const Context&, const fsql::GetXdbcTypeInfo&,
                                                      const Descriptor& descriptor) {
  return info_for(SqlSchema::GetXdbcTypeInfoSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetXdbcTypeInfo(const Context& context,
                                                const fsql::GetXdbcTypeInfo& command) {
  return answer(
      context, SqlSchema::GetXdbcTypeInfoSchema(),
      std::string(type_info_sql) +
          (command.data_type ? " WHERE code = " + std::to_string(*command.data_type) : ""));
}

InfoResult CatalogueServer::GetFlightInfoPrimaryKeys(const Context&, const fsql::GetPrimaryKeys&,
                                                     const Descriptor& descriptor) {
  return info_for(SqlSchema::GetPrimaryKeysSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetPrimaryKeys(const Context&, const fsql::GetPrimaryKeys&) {
  return no_rows(SqlSchema::GetPrimaryKeysSchema());
}

InfoResult CatalogueServer::GetFlightInfoExportedKeys(const Context&, const fsql::GetExportedKeys&,
                                                      const Descriptor& descriptor) {
  return info_for(SqlSchema::GetExportedKeysSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetExportedKeys(const Context&, const fsql::GetExportedKeys&) {
  return no_rows(SqlSchema::GetExportedKeysSchema());
}

InfoResult CatalogueServer::GetFlightInfoImportedKeys(const Context&, const fsql::GetImportedKeys&,
                                                      const Descriptor& descriptor) {
  return info_for(SqlSchema::GetImportedKeysSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetImportedKeys(const Context&, const fsql::GetImportedKeys&) {
  return no_rows(SqlSchema::GetImportedKeysSchema());
}

InfoResult CatalogueServer::GetFlightInfoCrossReference(const Context&,
                                                        const fsql::GetCrossReference&,
                                                        const Descriptor& descriptor) {
  return info_for(SqlSchema::GetCrossReferenceSchema(), descriptor);
}

StreamResult CatalogueServer::DoGetCrossReference(const Context&, const fsql::GetCrossReference&) {
  return no_rows(SqlSchema::GetCrossReferenceSchema());
}

} // namespace tailrace::flight
