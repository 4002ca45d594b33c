#include "tailrace/codegen/deployed_listeners.hpp"

#include <map>
#include <mutex>

#include "tailrace/codegen/listener_cache.hpp"
#include "tailrace/schema/catalog.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::codegen {
namespace {

using listeners::Listener;
using listeners::NoListener;
using schema::Table;

std::optional<NoListener> check_partition(const Table& table, const binlog::Partition& partition) {
  const std::string remedy = "write the rows again with the right partition, and remove this log";
  if (partition.size() != table.partitioning_columns.size()) {
    return NoListener{"the log has " + std::to_string(partition.size()) +
                          " partition values, and the table's partitioning is " +
                          schema::describe_partitioning(table),
                      remedy};
  }
  try {
    for (std::size_t i = 0; i < partition.size(); ++i) {
      const std::string canonical = canonical_value(table.partitioning_columns[i], partition[i]);
      if (canonical != partition[i]) {
        return NoListener{"the partition value '" + partition[i] + "' must be written " + canonical,
                          remedy};
      }
    }
  } catch (const Error& error) {
    return NoListener{error.cause(), remedy};
  }
  return std::nullopt;
}

NoListener conflict(const binlog::LogLayout& log, const binlog::LogLayout& deployed,
                    std::uint32_t version) {
  const auto [in_log, in_schema] = std::ranges::mismatch(log.columns, deployed.columns);
  const auto text = [](auto column, const binlog::LogLayout& layout) {
    return column == layout.columns.end() ? "missing" : schema::describe(*column);
  };
  return {"no deployed version of " + schema::describe_format(log.log_format) +
              " has this log's columns: column " +
              std::to_string(in_log - log.columns.begin() + 1) + " is " + text(in_log, log) +
              " in the log and " + text(in_schema, deployed) + " in version " +
              std::to_string(version),
          "deploy the schema that the producer was built from; the log waits until then"};
}

class DeployedListeners final : public listeners::ListenerSource {
public:
  explicit DeployedListeners(const io::Root& root) : root_(root), catalog_(root) {}

  std::variant<Listener, NoListener> find(const binlog::LogHeader& log,
                                          std::optional<std::uint32_t> version) override {
    const binlog::TableName& name = log.location.table;
    const auto newest = catalog_.current(name);
    const std::string waits = " with `tailrace schema deploy FILE`; the log waits until then";
    if (!newest || version > newest->version) {
      return NoListener{(newest ? "version " + std::to_string(*version) + " of " : "the table ") +
                            name.text() + " is not deployed",
                        "deploy it" + waits};
    }
    if (newest->index_of) {
      return NoListener{name.text() + " is the partition index of " + newest->index_of->text() +
                            ", which fills it by itself",
                        "stop this log's producer, and remove the log"};
    }
    if (auto mismatch = check_partition(*newest, log.location.partition)) {
      return std::move(*mismatch);
    }

    std::optional<NoListener> nearest;
    for (auto number = version.value_or(newest->version); number > 0;
         number = version ? 0 : number - 1) {
      const auto table = catalog_.version(name, number);
      const auto& formats = schema::log_formats(*table);
      for (std::size_t i = 0; i < formats.size(); ++i) {
        if (formats[i].layout == log.layout) {
          return Listener{table, functions_of(*table)[i]};
        }
        if (formats[i].layout.log_format == log.layout.log_format && !nearest) {
          nearest = conflict(log.layout, formats[i].layout, number);
        }
      }
    }
    return nearest.value_or(NoListener{schema::describe_format(log.layout.log_format) + " of " +
                                           name.text() + " is not deployed",
                                       "deploy a schema that has it" + waits});
  }

  std::shared_ptr<const Table> current(const binlog::TableName& table) override {
    return catalog_.current(table);
  }

  void refresh() override { catalog_.refresh(); }

private:
  /// Has its own lock, so that compiling one listener holds up no other table.
  struct Loaded {
    std::mutex mutex;
    std::span<const listeners::FrameListener> functions;
  };

  std::span<const listeners::FrameListener> functions_of(const Table& table) {
    std::unique_lock map_lock(mutex_);
    Loaded& loaded = loaded_[&table];
    map_lock.unlock();
    const std::scoped_lock lock(loaded.mutex);
    if (loaded.functions.empty()) {
      // A deploy that died before its last sync must not vanish from under the rows that use it.
      root_.fs().sync_directory(root_.schemas());
      loaded.functions = load_listeners(root_, table);
    }
    return loaded.functions;
  }

  io::Root root_;
  schema::Catalog catalog_;
  std::mutex mutex_;
  /// The catalog keeps every version that it has read.
  std::map<const Table*, Loaded> loaded_;
};

} // namespace

std::unique_ptr<listeners::ListenerSource> deployed_listeners(const io::Root& root) {
  return std::make_unique<DeployedListeners>(root);
}

} // namespace tailrace::codegen
