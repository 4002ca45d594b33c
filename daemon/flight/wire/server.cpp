#include <arrow/flight/server_middleware.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>

#include "tailrace/daemon/flight/wire/catalogue.hpp"
#include "tailrace/daemon/flight/wire/module.hpp"
#include "tailrace/daemon/flight/wire/status.hpp"

namespace tailrace::flight {
namespace {

namespace af = arrow::flight;
namespace fsql = arrow::flight::sql;
using arrow::Status;

/// For an upload that is being published to be acknowledged.
constexpr std::chrono::seconds shutdown_grace(1);

/// Clients that log in with a name and password expect a token in return. It is their password.
class BearerReply final : public af::ServerMiddleware {
public:
  explicit BearerReply(std::string token) : token_(std::move(token)) {}

  std::string name() const override { return "token"; }
  void SendingHeaders(af::AddCallHeaders* headers) override {
    headers->AddHeader("authorization", "Bearer " + token_);
  }
  void CallCompleted(const Status&) override {}

private:
  std::string token_;
};

class TokenCheck final : public af::ServerMiddlewareFactory {
public:
  explicit TokenCheck(Service& service) : service_(&service) {}

  Status StartCall(const af::CallInfo& info, const Context& context,
                   std::shared_ptr<af::ServerMiddleware>* middleware) override {
    return guarded([&] {
      const std::string header = header_of(context, "authorization");
      service_->admit(header);
      if (constexpr std::string_view basic = "Basic ";
          info.method == af::FlightMethod::Handshake && header.starts_with(basic)) {
        const std::string pair = arrow::util::base64_decode(header.substr(basic.size()));
        *middleware = std::make_shared<BearerReply>(pair.substr(pair.find(':') + 1));
      }
      return Status::OK();
    });
  }

private:
  Service* service_;
};

/// Steps over messages that hold only metadata, but for `abort`: not every client can cancel a call
/// that it writes to.
ArrowBatch next_batch(af::FlightMessageReader& reader) {
  while (true) {
    const af::FlightStreamChunk chunk = call_value(reader.Next());
    if (chunk.data || !chunk.app_metadata) {
      return chunk.data;
    }
    if (std::string_view(*chunk.app_metadata) == "abort") {
      throw CallError(CallError::Kind::cancelled, "the client gave up, so no row was kept");
    }
  }
}

Upload upload_of(const Context& context, const fsql::StatementIngest& command) {
  if (command.table_definition_options.if_exists !=
          fsql::TableDefinitionOptionsTableExistsOption::kAppend ||
      command.temporary) {
    throw Error("bulk ingest can only append to a table that is deployed", command.table,
                "use the mode `append`");
  }
  if (command.transaction_id.value_or("") != "" ||
      !std::ranges::contains(std::array{"", "tailrace"}, command.catalog.value_or(""))) {
    throw Error("bulk ingest takes no transaction, and no catalog but `tailrace`", command.table);
  }
  const std::string name_space = command.schema.value_or("");
  Upload upload{name_space.empty() ? command.table : name_space + "." + command.table,
                {command.options.begin(), command.options.end()}};
  // Not every driver passes options on.
  for (const std::string option : {"source", "partition"}) {
    if (std::string value = header_of(context, "tailrace-" + option); !value.empty()) {
      upload.options.emplace(option, std::move(value));
    }
  }
  return upload;
}

class FlightServer final : public CatalogueServer, public Server {
public:
  using CatalogueServer::CatalogueServer;

  ~FlightServer() override {
    if (is_running_) {
      const auto deadline = std::chrono::system_clock::now() + shutdown_grace;
      std::ignore = Shutdown(&deadline);
      std::ignore = Wait();
    }
  }

  bool start(const ServerSettings& settings) {
    af::FlightServerOptions options(
        location_of(settings.host, settings.port, !settings.certificate.empty()));
    if (!settings.certificate.empty()) {
      options.tls_certificates.push_back({settings.certificate, settings.key});
    }
    options.auth_handler = std::make_shared<af::NoOpAuthHandler>();
    options.middleware.emplace_back("token", std::make_shared<TokenCheck>(service()));
    options.builder_hook = limit_server;
    is_running_ = Init(options).ok();
    return is_running_;
  }

  std::uint16_t port() const override { return FlightServerBase::port(); }

  InfoResult GetFlightInfoStatement(const Context& context, const fsql::StatementQuery& command,
                                    const Descriptor& descriptor) override {
    return guarded([&] { return plan(context, service().handle_of(command.query), descriptor); });
  }

  InfoResult GetFlightInfoPreparedStatement(const Context& context,
                                            const fsql::PreparedStatementQuery& command,
                                            const Descriptor& descriptor) override {
    return guarded([&] { return plan(context, command.prepared_statement_handle, descriptor); });
  }

  arrow::Result<std::unique_ptr<af::SchemaResult>>
  GetSchemaStatement(const Context& context, const fsql::StatementQuery& command,
                     const Descriptor&) override {
    return guarded([&] {
      return af::SchemaResult::Make(
          *service().describe(call_of(context), service().handle_of(command.query)));
    });
  }

  arrow::Result<std::unique_ptr<af::SchemaResult>>
  GetSchemaPreparedStatement(const Context& context, const fsql::PreparedStatementQuery& command,
                             const Descriptor&) override {
    return guarded([&] {
      return af::SchemaResult::Make(
          *service().describe(call_of(context), command.prepared_statement_handle));
    });
  }

  StreamResult DoGetStatement(const Context& context,
                              const fsql::StatementQueryTicket& command) override {
    return guarded(
        [&] { return stream_of(service().read(call_of(context), command.statement_handle)); });
  }

  arrow::Result<fsql::ActionCreatePreparedStatementResult>
  CreatePreparedStatement(const Context& context,
                          const fsql::ActionCreatePreparedStatementRequest& request) override {
    return guarded([&]() -> arrow::Result<fsql::ActionCreatePreparedStatementResult> {
      const Prepared prepared = service().prepare(call_of(context), request.query);
      return fsql::ActionCreatePreparedStatementResult{prepared.result, prepared.parameters,
                                                       prepared.handle};
    });
  }

  Status ClosePreparedStatement(const Context&,
                                const fsql::ActionClosePreparedStatementRequest& request) override {
    return guarded([&] {
      service().close(request.prepared_statement_handle);
      return Status::OK();
    });
  }

  Status DoPutPreparedStatementQuery(const Context&, const fsql::PreparedStatementQuery& command,
                                     af::FlightMessageReader* reader,
                                     af::FlightMetadataWriter*) override {
    return guarded([&] {
      service().bind(command.prepared_statement_handle,
                     {call_value(reader->GetSchema()), [&] { return next_batch(*reader); }});
      return Status::OK();
    });
  }

  arrow::Result<std::int64_t>
  DoPutCommandStatementUpdate(const Context& context,
                              const fsql::StatementUpdate& command) override {
    return guarded([&] { return update(context, service().handle_of(command.query)); });
  }

  arrow::Result<std::int64_t>
  DoPutPreparedStatementUpdate(const Context& context, const fsql::PreparedStatementUpdate& command,
                               af::FlightMessageReader*) override {
    return guarded([&] { return update(context, command.prepared_statement_handle); });
  }

  arrow::Result<std::int64_t>
  DoPutCommandStatementIngest(const Context& context, const fsql::StatementIngest& command,
                              af::FlightMessageReader* reader) override {
    return guarded([&]() -> arrow::Result<std::int64_t> {
      return static_cast<std::int64_t>(service().upload(call_of(context),
                                                        upload_of(context, command),
                                                        {{}, [&] { return next_batch(*reader); }}));
    });
  }

  arrow::Result<af::CancelFlightInfoResult>
  CancelFlightInfo(const Context&, const af::CancelFlightInfoRequest& request) override {
    const bool was_running = request.info && !request.info->endpoints().empty() &&
                             service().cancel(request.info->endpoints()[0].app_metadata);
    return af::CancelFlightInfoResult(was_running ? af::CancelStatus::kCancelling
                                                  : af::CancelStatus::kNotCancellable);
  }

  Status DoExchange(const Context& context, std::unique_ptr<af::FlightMessageReader> reader,
                    std::unique_ptr<af::FlightMessageWriter> writer) override {
    if (reader->descriptor().type == Descriptor::PATH) {
      return guarded([&] {
        const std::string token = move_cursor(call_of(context), reader->descriptor().path);
        return writer->WriteMetadata(arrow::Buffer::FromString(token));
      });
    }
    ArrowBatch no_rows;
    const auto begin = [&](const std::shared_ptr<arrow::Schema>& schema) {
      no_rows = call_value(arrow::RecordBatch::MakeEmpty(schema));
      check_call(writer->Begin(schema));
    };
    const auto send = [&](const Update& update) {
      check_call(writer->WriteWithMetadata(update.rows ? *update.rows : *no_rows,
                                           arrow::Buffer::FromString(update.metadata)));
    };
    return guarded([&] {
      service().subscribe(call_of(context), reader->descriptor().cmd, {begin, send});
      return Status::OK();
    });
  }

private:
  /// Returns the token.
  std::string move_cursor(const Call& call, const std::vector<std::string>& path) {
    if (path.size() != 4 || path[0] != "incremental" ||
        (path[1] != "begin" && path[1] != "commit")) {
      throw Error("the exchange has an unknown path", "",
                  "give [incremental, begin, TABLE, ID] or [incremental, commit, ID, TOKEN]");
    }
    if (path[1] == "begin") {
      return service().begin_cursor(call, path[2], path[3]);
    }
    service().commit_cursor(call, path[2], path[3]);
    return path[3];
  }

  InfoResult plan(const Context& context, const std::string& handle, const Descriptor& descriptor) {
    const Planned planned = service().plan(call_of(context), handle);
    const af::FlightEndpoint endpoint(
        {call_value(fsql::CreateStatementQueryTicket(planned.ticket))}, {}, {}, planned.id);
    return std::make_unique<af::FlightInfo>(
        call_value(af::FlightInfo::Make(*planned.result, descriptor, {endpoint}, -1, -1, true)));
  }

  /// A commit is the only statement without rows, and planning carries it out.
  arrow::Result<std::int64_t> update(const Context& context, const std::string& handle) {
    if (service().plan(call_of(context), handle).result->num_fields() > 0) {
      throw Error("the statement gives rows, so run it as a query and not as an update");
    }
    return 0;
  }

  bool is_running_ = false;
};

} // namespace

std::unique_ptr<Server> start_server(Service& service, const ServerSettings& settings) {
  silence_grpc();
  auto server = std::make_unique<FlightServer>(service);
  return server->start(settings) ? std::move(server) : nullptr;
}

} // namespace tailrace::flight
