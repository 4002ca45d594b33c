// Each version of a table is one file that never changes, `schemas/<NS>.<Table>.<version>.table`:
// a sealed record of its XML, its columns' ids and its data indexes. An empty, hidden
// `.<NS>.<Table>.<version>.deployed` follows it, so that the loss of the newest is noticed.

#include "tailrace/schema/catalog.hpp"

#include <charconv>
#include <map>
#include <mutex>

#include "tailrace/io/sealed_record.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/index_schema.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/parse.hpp"

namespace tailrace::schema {
namespace {

using binlog::TableName;
using TablePointer = std::shared_ptr<const Table>;

constexpr io::RecordKind version_record{"TRSCHEMA", 1};
constexpr std::uint64_t max_record_bytes = std::uint64_t{16} << 20U;

io::Path version_path(const io::Root& root, const TableName& name, std::uint32_t number) {
  return root.schemas() / (io::escape_name(name.name_space) + "." + io::escape_name(name.name) +
                           "." + std::to_string(number) + ".table");
}

io::Path witness_path(const io::Path& version) {
  return version.parent_path() / ("." + version.stem().string() + ".deployed");
}

std::map<TableName, std::uint32_t> list_newest(const io::Root& root) {
  std::map<TableName, std::uint32_t> newest;
  for (const io::DirectoryEntry& entry : root.fs().list(root.schemas())) {
    const auto parts = binlog::split(
        std::string_view(entry.name).substr(entry.name.starts_with('.') ? 1 : 0), '.');
    if (parts.size() != 4) {
      continue;
    }
    const TableName name{io::unescape_name(parts[0]).value_or(""),
                         io::unescape_name(parts[1]).value_or("")};
    std::uint32_t number = 0;
    std::from_chars(parts[2].begin(), parts[2].end(), number);
    const io::Path path = version_path(root, name, number);
    if (number > 0 &&
        (path.filename() == entry.name || witness_path(path).filename() == entry.name)) {
      newest[name] = std::max(newest[name], number);
    }
  }
  return newest;
}

Table read_version(const io::Root& root, const TableName& name, std::uint32_t number) {
  const io::Path path = version_path(root, name, number);
  const auto bytes = io::read_file(root.fs(), path, max_record_bytes);
  if (!bytes) {
    throw Error("this version of the schema is missing", path,
                "restore the file from a backup; or, if it is the newest and no row was stored "
                "since its deploy, delete " +
                    witness_path(path).filename().string() + " too");
  }
  io::ByteReader in(io::unseal_record(version_record, *bytes, path));
  Problems problems;
  auto table = parse_schema({path, std::string(in.text())}, problems, Trust::deployed);
  problems.throw_errors();
  table->version = in.get<std::uint32_t>();
  if (table->name != name || table->version != number) {
    throw Error("the file holds another table or version than its name says", path,
                "give it back its own name");
  }
  set_last_id(*table, in.get<ColumnId>());
  for (Column& column : table->columns) {
    column.id = in.get<ColumnId>();
  }
  table->data_indexes.assign(in.get<std::uint32_t>(), {});
  for (auto& index : table->data_indexes) {
    index.resize(in.get<std::uint32_t>());
    std::ranges::generate(index, [&] { return in.get<std::uint32_t>(); });
  }
  return std::move(*table);
}

} // namespace

void publish_version(const io::Root& root, const Table& table) {
  io::ByteBuffer body;
  body.put_text(declarations_of(table).file.text);
  body.put(table.version);
  body.put(declarations_of(table).last_id);
  for (const Column& column : table.columns) {
    body.put(column.id);
  }
  body.put(static_cast<std::uint32_t>(table.data_indexes.size()));
  for (const auto& index : table.data_indexes) {
    body.put(static_cast<std::uint32_t>(index.size()));
    for (const std::size_t position : index) {
      body.put(static_cast<std::uint32_t>(position));
    }
  }
  io::make_durable_directories(root.fs(), root.schemas());
  const io::Path path = version_path(root, table.name, table.version);
  io::replace_file(root.fs(), path, io::seal_record(version_record, body.view()));
  root.fs().open(witness_path(path), io::OpenMode::create_new);
}

struct Catalog::State {
  io::Root root;
  std::mutex mutex;
  std::map<TableName, std::uint32_t> newest;
  std::map<std::pair<TableName, std::uint32_t>, TablePointer> versions;
  /// The newest versions, with `index_of` set.
  std::map<TableName, TablePointer> current;

  /// Version 0 is the newest. The caller holds the mutex.
  TablePointer load(const TableName& name, std::uint32_t number) {
    const auto found = newest.find(name);
    if (found == newest.end() || number > found->second) {
      return nullptr;
    }
    number = number == 0 ? found->second : number;
    TablePointer& table = versions[{name, number}];
    if (!table) {
      table = std::make_shared<const Table>(read_version(root, name, number));
    }
    return table;
  }
};

Catalog::Catalog(const io::Root& root) : state_(std::make_unique<State>(root)) { refresh(); }
Catalog::Catalog(Catalog&& other) noexcept = default;
Catalog& Catalog::operator=(Catalog&& other) noexcept = default;
Catalog::~Catalog() = default;

bool Catalog::refresh() {
  const std::scoped_lock lock(state_->mutex);
  auto newest = list_newest(state_->root);
  if (newest == state_->newest) {
    return false;
  }
  state_->newest = std::move(newest);
  state_->current.clear();
  return true;
}

std::vector<TableName> Catalog::tables() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<TableName> names;
  for (const auto& entry : state_->newest) {
    names.push_back(entry.first);
  }
  return names;
}

TablePointer Catalog::current(const TableName& name) const {
  const std::scoped_lock lock(state_->mutex);
  if (const auto found = state_->current.find(name); found != state_->current.end()) {
    return found->second;
  }
  TablePointer table = state_->load(name, 0);
  if (!table) {
    return nullptr;
  }
  const auto base_name = base_table_name(name);
  if (const auto base = base_name ? state_->load(*base_name, 0) : nullptr;
      base && base->partition_index() != nullptr) {
    auto marked = std::make_shared<Table>(*table);
    marked->index_of = base_name;
    table = std::move(marked);
  }
  return state_->current[name] = table;
}

TablePointer Catalog::version(const TableName& name, std::uint32_t number) const {
  const std::scoped_lock lock(state_->mutex);
  return number == 0 ? nullptr : state_->load(name, number);
}

TablePointer Catalog::get(std::string_view name) const {
  std::vector<std::string> known;
  std::string remedy;
  for (const TableName& table : tables()) {
    if (same_name(table.text(), name)) {
      return current(table);
    }
    known.push_back(table.text());
    remedy = same_name(table.name, name) ? "did you mean " + table.text() + "?" : remedy;
  }
  if (remedy.empty()) {
    remedy = known.empty() ? "deploy its schema with `tailrace schema deploy FILE`, or check --root"
                           : suggest(name, known);
  }
  throw Error("no table " + std::string(name) + " is deployed in " + state_->root.path().string(),
              "", remedy);
}

} // namespace tailrace::schema
