#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "tailrace/schema/catalog.hpp"

namespace tailrace::query {

class StoredTable;

/// How work that is done outside the engine's own operators keeps to the query's limits.
struct Allowance {
  /// Throws once the query was cancelled or has run out of time.
  std::function<void()> check_stop = [] {};
  /// Counts bytes against the memory limit for as long as the result lives, or throws.
  std::function<std::shared_ptr<void>(std::uint64_t)> reserve = [](std::uint64_t) {
    return std::shared_ptr<void>();
  };
};

/// What one query sees of a root. A table's schema and each of its partitions are fixed when they
/// are first asked for, and their files stay until this ends. Any thread may call it.
class Snapshot {
public:
  /// Refreshes the catalog, which must outlive it.
  Snapshot(io::Root root, schema::Catalog& catalog, Allowance allowance = {});

  const io::Root& root() const { return root_; }
  const Allowance& allowance() const { return allowance_; }
  /// Sorted.
  const std::vector<binlog::TableName>& tables() const { return tables_; }
  /// By `Namespace.Table` in any case. Null when there is none.
  std::shared_ptr<const schema::Table> find(std::string_view name);
  /// The same, with an Error that suggests a name.
  std::shared_ptr<const schema::Table> get(std::string_view name);

  StoredTable& open(const std::shared_ptr<const schema::Table>& table);
  /// How many locations with rows the opened tables have. It opens all their partitions.
  std::uint64_t count_locations();
  /// Keeps something for as long as the snapshot lasts.
  void keep(std::shared_ptr<const void> object);

private:
  io::Root root_;
  const schema::Catalog* catalog_;
  Allowance allowance_;
  std::vector<binlog::TableName> tables_;
  std::mutex mutex_;
  std::map<binlog::TableName, std::shared_ptr<const schema::Table>> schemas_;
  std::map<binlog::TableName, std::shared_ptr<StoredTable>> opened_;
  std::vector<std::shared_ptr<const void>> kept_;
};

} // namespace tailrace::query
