#include "tailrace/codegen/deploy.hpp"

#include <algorithm>

#include "tailrace/codegen/listener_cache.hpp"
#include "tailrace/io/locks.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/index_schema.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::codegen {
namespace {

using schema::Table;

constexpr std::string_view schema_lock = "schemas";

std::shared_ptr<const Table> change_data_index(const io::Root& root, const binlog::TableName& name,
                                               const std::vector<std::string>& columns,
                                               bool is_wanted) {
  schema::Catalog catalog(root);
  catalog.get(name.text());
  const auto lock = io::Lock::take(root, schema_lock);
  catalog.refresh();
  auto current = catalog.get(name.text());
  if (current->index_of) {
    throw Error("an Index table has no data indexes", name.text(),
                "index " + current->index_of->text());
  }
  std::vector<std::size_t> keys;
  for (const std::string& column : columns) {
    const std::size_t position = current->column_position(column);
    if (current->columns[position].type.is_array || std::ranges::contains(keys, position)) {
      throw Error(column + " is an array, or is listed twice", name.text(), "leave it out");
    }
    keys.push_back(position);
  }
  if (keys.empty()) {
    throw Error("an index needs a column", name.text());
  }

  auto next = std::make_shared<Table>(*current);
  ++next->version;
  if (is_wanted && std::ranges::contains(next->data_indexes, keys)) {
    root.fs().sync_directory(root.schemas());
    return current;
  }
  if (is_wanted) {
    next->data_indexes.push_back(keys);
  } else if (std::erase(next->data_indexes, keys) == 0) {
    throw Error("no data index on " + schema::column_list(*next, keys) + " was declared or created",
                name.text(),
                "see `tailrace index list`; a grouping column's index cannot be dropped");
  }
  schema::publish_version(root, *next);
  return next;
}

/// A table with rows of its own must not become an Index table, which would hide them.
void refuse_hidden_rows(const io::Root& root, const schema::Catalog& catalog, const Table& base) {
  const binlog::TableName index = schema::index_table_name(base.name);
  const auto deployed = base.partition_index() != nullptr ? catalog.current(index) : nullptr;
  if (deployed && !deployed->index_of && !storage::list_intraday_partitions(root, index).empty()) {
    throw Error("its partition index would hide the rows that " + index.text() + " holds",
                base.name.text(), "leave the index out, or deploy the table under another name");
  }
}

std::vector<schema::Deployment> plan_and_compile(const io::Root& root,
                                                 const schema::Catalog& catalog,
                                                 const std::vector<schema::SchemaFile>& files) {
  auto plan = schema::plan_deploy(&catalog, files);
  for (const schema::Deployment& deployment : plan) {
    refuse_hidden_rows(root, catalog, *deployment.table);
  }
  io::run_in_parallel(io::usable_cores(), plan.size(),
                      [&](std::size_t, std::size_t i) { load_listeners(root, *plan[i].table); });
  return plan;
}

} // namespace

std::vector<schema::Deployment> deploy(const io::Root& root,
                                       const std::vector<schema::SchemaFile>& files) {
  schema::Catalog catalog(root);
  auto plan = plan_and_compile(root, catalog, files);
  const auto lock = io::Lock::take(root, schema_lock);
  if (catalog.refresh()) {
    plan = plan_and_compile(root, catalog, files);
  }
  for (const schema::Deployment& deployment : plan) {
    if (deployment.changes.empty()) {
      root.fs().sync_directory(root.schemas()); // the deploy that published it may not have
    } else {
      schema::publish_version(root, *deployment.table);
    }
  }
  return plan;
}

std::shared_ptr<const Table> deploy_text(const io::Root& root, const std::string& xml) {
  return deploy(root, {{"schema", xml}})[0].table;
}

std::shared_ptr<const Table> create_data_index(const io::Root& root, const binlog::TableName& table,
                                               const std::vector<std::string>& columns) {
  return change_data_index(root, table, columns, true);
}

std::shared_ptr<const Table> drop_data_index(const io::Root& root, const binlog::TableName& table,
                                             const std::vector<std::string>& columns) {
  return change_data_index(root, table, columns, false);
}

} // namespace tailrace::codegen
