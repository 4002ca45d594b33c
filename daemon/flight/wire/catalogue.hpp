#pragma once

#include <arrow/flight/sql/server.h>

#include "tailrace/daemon/flight/service.hpp"

namespace tailrace::flight {

using Context = arrow::flight::ServerCallContext;
using InfoResult = arrow::Result<std::unique_ptr<arrow::flight::FlightInfo>>;
using StreamResult = arrow::Result<std::unique_ptr<arrow::flight::FlightDataStream>>;

/// The first value of a header, or empty.
std::string header_of(const Context& context, std::string_view name);
Call call_of(const Context& context);
StreamResult stream_of(ArrowRows rows);

/// The calls of Flight SQL that describe the server and its tables.
class CatalogueServer : public arrow::flight::sql::FlightSqlServerBase {
public:
  using Descriptor = arrow::flight::FlightDescriptor;

  explicit CatalogueServer(Service& service);

  InfoResult GetFlightInfoCatalogs(const Context&, const Descriptor& descriptor) override;
  StreamResult DoGetCatalogs(const Context& context) override;
  InfoResult GetFlightInfoSchemas(const Context&, const arrow::flight::sql::GetDbSchemas&,
                                  const Descriptor& descriptor) override;
  StreamResult DoGetDbSchemas(const Context& context,
                              const arrow::flight::sql::GetDbSchemas& command) override;
  InfoResult GetFlightInfoTables(const Context&, const arrow::flight::sql::GetTables& command,
                                 const Descriptor& descriptor) override;
  StreamResult DoGetTables(const Context& context,
                           const arrow::flight::sql::GetTables& command) override;
  InfoResult GetFlightInfoTableTypes(const Context&, const Descriptor& descriptor) override;
  StreamResult DoGetTableTypes(const Context& context) override;
  InfoResult GetFlightInfoXdbcTypeInfo(const Context&, const arrow::flight::sql::GetXdbcTypeInfo&,
                                       const Descriptor& descriptor) override;
  StreamResult DoGetXdbcTypeInfo(const Context& context,
                                 const arrow::flight::sql::GetXdbcTypeInfo& command) override;

  // No table has keys.
  InfoResult GetFlightInfoPrimaryKeys(const Context&, const arrow::flight::sql::GetPrimaryKeys&,
                                      const Descriptor& descriptor) override;
  StreamResult DoGetPrimaryKeys(const Context&, const arrow::flight::sql::GetPrimaryKeys&) override;
  InfoResult GetFlightInfoExportedKeys(const Context&, const arrow::flight::sql::GetExportedKeys&,
                                       const Descriptor& descriptor) override;
  StreamResult DoGetExportedKeys(const Context&,
                                 const arrow::flight::sql::GetExportedKeys&) override;
  InfoResult GetFlightInfoImportedKeys(const Context&, const arrow::flight::sql::GetImportedKeys&,
                                       const Descriptor& descriptor) override;
  StreamResult DoGetImportedKeys(const Context&,
                                 const arrow::flight::sql::GetImportedKeys&) override;
  InfoResult GetFlightInfoCrossReference(const Context&,
                                         const arrow::flight::sql::GetCrossReference&,
                                         const Descriptor& descriptor) override;
  StreamResult DoGetCrossReference(const Context&,
                                   const arrow::flight::sql::GetCrossReference&) override;

protected:
  Service& service() const { return *service_; }

private:
  ArrowRows select(const Context& context, const std::string& sql) const;
  /// The statement's columns have the schema's types, in its order.
  StreamResult answer(const Context& context, const std::shared_ptr<arrow::Schema>& schema,
                      const std::string& sql) const;
  ArrowBatch with_table_schemas(const Context& context, const arrow::RecordBatch& tables) const;

  Service* service_;
};

} // namespace tailrace::flight
