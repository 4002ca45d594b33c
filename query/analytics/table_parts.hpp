#pragma once

// The input of `last_by` and the joins: some of a table's rows, as numbered blocks and row groups
// whose rows know their place in row order and can be fetched again one by one.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tailrace/index/latest_rows.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/row_filter.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/stored_table.hpp"
#include "tailrace/query/table_functions.hpp"

namespace tailrace::query {

/// Which rows of a table a function was asked to work on.
struct TableInput {
  std::shared_ptr<const schema::Table> table;
  /// Nothing for all.
  std::optional<std::vector<binlog::Partition>> partitions;
  RowFilter filter;
};

/// From the positional argument that names the table, `partitions :=`, and the named filter.
TableInput table_input(Snapshot& snapshot, const Arguments& arguments, std::size_t position,
                       const std::string& filter_name);

/// Valid while the snapshot is. Once it is filled, any thread may call it.
class TableParts {
public:
  TableParts(Snapshot& snapshot, const TableInput& input);

  StoredTable& table() const { return *table_; }
  /// The input's partitions that may have rows that pass, in row order.
  std::vector<const PartitionValues*> partitions(const Predicate& predicate) const;
  /// Adds a partition's units. Call it for partitions in row order.
  void add(const PartitionValues& partition, ScanPlan plan);
  /// Plans and adds all the input's rows that pass the request too.
  void add_all(ScanRequest request);

  const ScanPlan& plan() const { return plan_; }
  std::size_t size() const { return plan_.units.size(); }

  /// One part's rows that pass.
  struct Opened {
    Batch batch;
    /// Positions in the batch's window, ascending.
    std::vector<std::uint32_t> rows;

    /// The same rows, as positions in the part.
    std::vector<std::uint32_t> rows_in_part() &&;
  };
  Opened open(std::size_t part) const;
  /// For each row of the batch's window, its place in the table's row order, from 1.
  std::vector<std::uint64_t> orders(std::size_t part, Batch& batch) const;
  /// Calls `work(worker, part)` for every part, on `workers()` threads.
  void for_each(const std::function<void(std::size_t, std::size_t)>& work) const;
  std::size_t workers() const { return plan_.workers(); }

  /// Counts memory against the query's limit for as long as this lives, or throws.
  void charge(std::uint64_t bytes) const;
  /// The same for a table of keys that has grown since it had `known`, with more bytes for each.
  void charge_keys(std::span<const binlog::ColumnView> keys, std::size_t known,
                   std::uint64_t more_bytes) const;

  /// The listed rows of a field. The columns that it reads are kept for later calls.
  storage::MappedColumn gather(Field field, std::span<const index::RowRef> rows) const;

private:
  struct KeptColumn {
    std::mutex mutex;
    std::optional<storage::MappedColumn> column;
  };
  using SourceRanks = std::map<std::string_view, std::uint64_t>;

  StoredTable* table_;
  TableInput input_;
  Allowance allowance_;
  ScanPlan plan_;
  std::vector<std::shared_ptr<const SourceRanks>> ranks_; ///< by part
  std::uint64_t locations_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<void>> reservations_;
  mutable std::map<std::pair<Field, std::uint32_t>, KeptColumn> kept_;
};

/// Rows whose columns are made, whole, when they are first read.
std::shared_ptr<const RowSource> computed_rows(std::size_t rows,
                                               std::function<storage::MappedColumn(Field)> make);

} // namespace tailrace::query
