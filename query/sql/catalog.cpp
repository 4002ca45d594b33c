#include "tailrace/query/sql/catalog.hpp"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/default/default_schemas.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "tailrace/query/index_table.hpp"
#include "tailrace/query/sql/scan.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/query/sql/vectors.hpp"
#include "tailrace/query/table_functions.hpp"
#include "tailrace/query/table_relation.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

using namespace duckdb; // NOLINT(google-build-using-namespace): it implements their interfaces

[[noreturn]] void refuse_change() {
  throw PermissionException("SQL cannot change Tailrace's tables; add rows with `tailrace import` "
                            "or `tailrace sql --into`, or use CREATE TEMP TABLE or VIEW");
}

class TableEntry final : public TableCatalogEntry {
public:
  TableEntry(SchemaCatalogEntry& parent, CreateTableInfo& info,
             std::shared_ptr<const Relation> relation)
      : TableCatalogEntry(parent.catalog, parent, info), relation_(std::move(relation)) {}

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        unique_ptr<FunctionData>& bind_data) override {
    auto binding = make_uniq<ScanBinding>(context, relation_);
    binding->entry = this;
    bind_data = std::move(binding);
    return scan_function(std::string(scan_function_name));
  }
  virtual_column_map_t GetVirtualColumns() const override {
    return virtual_columns(relation_->shape());
  }
  vector<column_t> GetRowIdColumns() const override { refuse_change(); }
  unique_ptr<BaseStatistics> GetStatistics(ClientContext&, column_t) override { return nullptr; }
  TableStorageInfo GetStorageInfo(ClientContext&) override { return {}; }
  DataTable& GetStorage() override { refuse_change(); }

private:
  std::shared_ptr<const Relation> relation_;
};

/// It is called only while one of the client's statements runs.
Allowance allowance_of(ClientContext& client) {
  const auto check_stop = [&client] {
    if (client.interrupted) {
      throw InterruptException();
    }
  };
  const auto reserve = [&client](std::uint64_t bytes) {
    BufferManager::GetBufferManager(client).ReserveMemory(bytes);
    return std::shared_ptr<void>(nullptr, [database = client.db, bytes](void*) {
      database->GetBufferManager().FreeReservedMemory(bytes);
    });
  };
  return {check_stop, reserve};
}

/// A snapshot, and the entries that were made from it.
class RootTransaction final : public Transaction {
public:
  RootTransaction(TransactionManager& owner, ClientContext& client, io::Root root,
                  std::function<schema::Catalog&()> schemas)
      : Transaction(owner, client), root_(std::move(root)), schemas_(std::move(schemas)),
        allowance_(allowance_of(client)) {}

  static RootTransaction& of(ClientContext& client) {
    return Get(client, Catalog::GetCatalog(client, database_name)).Cast<RootTransaction>();
  }

  const std::shared_ptr<Snapshot>& snapshot() {
    const std::scoped_lock lock(mutex_);
    if (!snapshot_) {
      snapshot_ = std::make_shared<Snapshot>(root_, schemas_(), allowance_);
    }
    return snapshot_;
  }

  optional_ptr<CatalogEntry> find(SchemaCatalogEntry& parent, const std::string& table) {
    const std::scoped_lock lock(mutex_);
    const std::string name = parent.name + "." + table;
    auto& entry = entries_[name];
    if (const auto relation = entry ? nullptr : find_relation(*snapshot(), name)) {
      CreateTableInfo info(parent, relation->name().substr(parent.name.size() + 1));
      for (const Field field : relation->shape().shown) {
        const Shape::Column& column = relation->shape().fields[field];
        info.columns.AddColumn(ColumnDefinition(column.name, sql_type(column.type)));
      }
      entry = make_uniq<TableEntry>(parent, info, relation);
    }
    return entry.get();
  }

private:
  io::Root root_;
  std::function<schema::Catalog&()> schemas_;
  Allowance allowance_;
  std::recursive_mutex mutex_;
  std::shared_ptr<Snapshot> snapshot_;
  case_insensitive_map_t<unique_ptr<TableEntry>> entries_;
};

class RootTransactions final : public TransactionManager {
public:
  RootTransactions(AttachedDatabase& database, io::Root root)
      : TransactionManager(database), root_(std::move(root)) {}

  Transaction& StartTransaction(ClientContext& context) override {
    auto transaction =
        make_uniq<RootTransaction>(*this, context, root_, [this]() -> auto& { return schemas(); });
    const std::scoped_lock lock(mutex_);
    const Transaction* key = transaction.get();
    return *running_.emplace(key, std::move(transaction)).first->second;
  }
  ErrorData CommitTransaction(ClientContext&, Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }
  void RollbackTransaction(Transaction& transaction) override {
    std::unique_lock lock(mutex_);
    // Unmapping its files takes time, which others need not wait for.
    const auto ended = running_.extract(&transaction);
    lock.unlock();
  }
  void Checkpoint(ClientContext&, bool) override {}

private:
  schema::Catalog& schemas() {
    const std::scoped_lock lock(mutex_);
    return schemas_ ? *schemas_ : schemas_.emplace(root_);
  }

  io::Root root_;
  std::mutex mutex_;
  std::optional<schema::Catalog> schemas_;
  std::map<const Transaction*, unique_ptr<RootTransaction>> running_;
};

class NamespaceEntry final : public SchemaCatalogEntry {
public:
  using SchemaCatalogEntry::SchemaCatalogEntry;
  using Entry = optional_ptr<CatalogEntry>;
  using Visit = std::function<void(CatalogEntry&)>;

  Entry LookupEntry(CatalogTransaction transaction, const EntryLookupInfo& lookup) override {
    return lookup.GetCatalogType() == CatalogType::TABLE_ENTRY
               ? RootTransaction::of(transaction.GetContext()).find(*this, lookup.GetEntryName())
               : nullptr;
  }

  void Scan(ClientContext& context, CatalogType wanted, const Visit& visit) override {
    if (wanted != CatalogType::TABLE_ENTRY) {
      return;
    }
    RootTransaction& transaction = RootTransaction::of(context);
    std::set<std::string> names;
    for (const binlog::TableName& table : transaction.snapshot()->tables()) {
      if (schema::same_name(table.name_space, name)) {
        names.insert({table.name, table.name + std::string(index_table_suffix)});
      }
    }
    for (const std::string& table : names) {
      Entry entry;
      try {
        entry = transaction.find(*this, table);
      } catch (const Error&) {
        // A damaged schema is reported to those who select from its table.
      }
      if (entry) {
        visit(*entry);
      }
    }
  }
  void Scan(CatalogType, const Visit&) override {}

  Entry CreateIndex(CatalogTransaction, CreateIndexInfo&, TableCatalogEntry&) override {
    refuse_change();
  }
  Entry CreateFunction(CatalogTransaction, CreateFunctionInfo&) override { refuse_change(); }
  Entry CreateTable(CatalogTransaction, BoundCreateTableInfo&) override { refuse_change(); }
  Entry CreateView(CatalogTransaction, CreateViewInfo&) override { refuse_change(); }
  Entry CreateSequence(CatalogTransaction, CreateSequenceInfo&) override { refuse_change(); }
  Entry CreateTableFunction(CatalogTransaction, CreateTableFunctionInfo&) override {
    refuse_change();
  }
  Entry CreateCopyFunction(CatalogTransaction, CreateCopyFunctionInfo&) override {
    refuse_change();
  }
  Entry CreatePragmaFunction(CatalogTransaction, CreatePragmaFunctionInfo&) override {
    refuse_change();
  }
  Entry CreateCollation(CatalogTransaction, CreateCollationInfo&) override { refuse_change(); }
  Entry CreateType(CatalogTransaction, CreateTypeInfo&) override { refuse_change(); }
  void DropEntry(ClientContext&, DropInfo&) override { refuse_change(); }
  void Alter(CatalogTransaction, AlterInfo&) override { refuse_change(); }
};

class RootCatalog final : public Catalog {
public:
  RootCatalog(AttachedDatabase& database, std::string path)
      : Catalog(database), path_(std::move(path)) {}

  optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                const EntryLookupInfo& lookup,
                                                OnEntryNotFound if_not_found) override {
    const std::string& wanted = lookup.GetEntryName();
    if (schema::same_name(wanted, DEFAULT_SCHEMA)) {
      return entry(DEFAULT_SCHEMA);
    }
    for (const binlog::TableName& table : snapshot_of(transaction.GetContext())->tables()) {
      if (schema::same_name(table.name_space, wanted)) {
        return entry(table.name_space);
      }
    }
    if (if_not_found == OnEntryNotFound::THROW_EXCEPTION) {
      throw CatalogException("No table is deployed in namespace %s", wanted);
    }
    return nullptr;
  }

  void ScanSchemas(ClientContext& context,
                   std::function<void(SchemaCatalogEntry&)> visit) override {
    case_insensitive_tree_t<std::string> names{{DEFAULT_SCHEMA, DEFAULT_SCHEMA}};
    for (const binlog::TableName& table : snapshot_of(context)->tables()) {
      names.emplace(table.name_space, table.name_space);
    }
    for (const auto& [name_space, same] : names) {
      visit(entry(name_space));
    }
  }

  /// A namespace with a database's name is found by `find_shadowed_table`.
  bool CheckAmbiguousCatalogOrSchema(ClientContext&, const string&) override { return false; }
  void Initialize(bool) override {}
  string GetCatalogType() override { return database_name; }
  DatabaseSize GetDatabaseSize(ClientContext&) override { return {}; }
  bool InMemory() override { return false; }
  string GetDBPath() override { return path_; }

  optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction, CreateSchemaInfo&) override {
    refuse_change();
  }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&, LogicalCreateTable&,
                                      PhysicalOperator&) override {
    refuse_change();
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, LogicalInsert&,
                               optional_ptr<PhysicalOperator>) override {
    refuse_change();
  }
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, LogicalDelete&,
                               PhysicalOperator&) override {
    refuse_change();
  }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, LogicalUpdate&,
                               PhysicalOperator&) override {
    refuse_change();
  }
  unique_ptr<LogicalOperator> BindCreateIndex(Binder&, CreateStatement&, TableCatalogEntry&,
                                              unique_ptr<LogicalOperator>) override {
    throw PermissionException("Create an index with `tailrace index create`");
  }

private:
  void DropSchema(ClientContext&, DropInfo&) override { refuse_change(); }

  NamespaceEntry& entry(const std::string& name_space) {
    const std::scoped_lock lock(mutex_);
    auto& found = namespaces_[name_space];
    if (!found) {
      CreateSchemaInfo info;
      info.schema = name_space;
      found = make_uniq<NamespaceEntry>(*this, info);
    }
    return *found;
  }

  std::string path_;
  std::mutex mutex_;
  case_insensitive_map_t<unique_ptr<NamespaceEntry>> namespaces_;
};

struct RootInfo final : StorageExtensionInfo {
  explicit RootInfo(io::Root given) : root(std::move(given)) {}
  io::Root root;

  static const io::Root& of(optional_ptr<StorageExtensionInfo> info) {
    return static_cast<RootInfo&>(*info).root;
  }
};

/// Called for a name that DuckDB did not find. It took a namespace such as `system` or `temp` for
/// one of its own, or else the table does not exist.
unique_ptr<TableRef> find_shadowed_table(ClientContext& context, ReplacementScanInput& input,
                                         optional_ptr<ReplacementScanData>) {
  if (input.catalog_name.empty() == input.schema_name.empty()) {
    return nullptr;
  }
  const std::string name = ReplacementScan::GetFullPath(input);
  Snapshot& snapshot = *snapshot_of(context);
  if (!find_relation(snapshot, name)) {
    if (input.schema_name.empty() || DefaultSchemaGenerator::IsDefaultSchema(input.schema_name)) {
      return nullptr;
    }
    snapshot.get(name);
  }
  vector<unique_ptr<ParsedExpression>> arguments;
  arguments.push_back(make_uniq<ConstantExpression>(Value(name)));
  auto call = make_uniq<TableFunctionRef>();
  call->function =
      make_uniq<FunctionExpression>(std::string(scan_function_name), std::move(arguments));
  return call;
}

} // namespace

void use_root_as_database(duckdb::DBConfig& config, const io::Root& root) {
  const auto extension = make_shared_ptr<StorageExtension>();
  extension->storage_info = make_shared_ptr<RootInfo>(root);
  extension->attach = [](optional_ptr<StorageExtensionInfo> info, ClientContext&,
                         AttachedDatabase& database, const string&, AttachInfo&,
                         AttachOptions&) -> unique_ptr<Catalog> {
    return make_uniq<RootCatalog>(database, RootInfo::of(info).path().string());
  };
  extension->create_transaction_manager = [](optional_ptr<StorageExtensionInfo> info,
                                             AttachedDatabase& database,
                                             Catalog&) -> unique_ptr<TransactionManager> {
    return make_uniq<RootTransactions>(database, RootInfo::of(info));
  };
  StorageExtension::Register(config, database_name, extension);
  config.options.database_type = database_name;
}

void resolve_shadowed_namespaces(duckdb::DatabaseInstance& database) {
  database.config.replacement_scans.emplace_back(find_shadowed_table);
}

std::shared_ptr<Snapshot> snapshot_of(duckdb::ClientContext& context) {
  const auto& snapshot = RootTransaction::of(context).snapshot();
  if (const auto log = SessionContext::of(context).log.lock()) {
    log->set_snapshot(snapshot);
  }
  return snapshot;
}

} // namespace tailrace::query
