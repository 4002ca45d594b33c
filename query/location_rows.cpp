#include "tailrace/query/location_rows.hpp"

#include <numeric>
#include <set>

#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::query {
namespace {

/// All zeros when no log is known.
binlog::LogId first_log_of(const storage::PartitionSnapshot& partition,
                           const storage::SourceSnapshot& source) {
  if (!source.state.ledger.empty()) {
    return source.state.ledger.front().log;
  }
  const storage::MergedSource* merged = partition.manifest->find_source(source.location.source);
  return merged != nullptr ? merged->first_log : binlog::LogId{};
}

class LocationRelation final : public Relation {
public:
  LocationRelation(std::shared_ptr<const schema::Table> table, Predicate filter)
      : table_(std::move(table)), filter_(std::move(filter)) {
    using enum binlog::Scalar;
    for (const schema::PartitioningColumn& column : table_->partitioning_columns) {
      shape_.fields.push_back({column.name, column.type});
    }
    shape_.fields.insert(shape_.fields.end(), {{"_source", {string}},
                                               {"_first_log", {string}},
                                               {"_first_seq", {int64}},
                                               {"_intraday_seq", {int64}},
                                               {"_end_seq", {int64}},
                                               {"_may_match", {boolean}},
                                               {"_grouped_by", {string}}});
    shape_.shown.resize(shape_.fields.size());
    std::ranges::iota(shape_.shown, Field{0});
  }

  std::string name() const override { return "locations of " + table_->name.text(); }
  const Shape& shape() const override { return shape_; }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    const auto list = [this, &table = snapshot.open(table_), uses = request.uses_indexes] {
      std::vector<binlog::ColumnBuffer> buffers;
      for (const Shape::Column& field : shape_.fields) {
        buffers.emplace_back(field.type);
      }
      for (const PartitionValues* partition : table.partitions(filter_)) {
        add_partition(buffers, table, *partition, {.filter = filter_, .uses_indexes = uses});
      }
      const std::size_t rows = buffers.front().rows();
      std::vector<storage::MappedColumn> columns;
      for (binlog::ColumnBuffer& buffer : buffers) {
        columns.push_back(own_column(std::move(buffer)));
      }
      return memory_rows(std::move(columns), rows);
    };
    return {{{.source = deferred_rows(1, list), .filter = request.filter}}};
  }

private:
  static void add_partition(std::vector<binlog::ColumnBuffer>& buffers, StoredTable& table,
                            const PartitionValues& partition, const ScanRequest& request) {
    const auto planned = plan_partition(table, partition, request).locations();
    const std::set may_match(planned.begin(), planned.end());
    const storage::PartitionSnapshot& opened = table.open(partition);
    const std::vector<std::size_t> grouping = table.table().grouping_columns();
    for (const storage::SourceSnapshot& source : opened.sources) {
      auto out = buffers.begin();
      for (const storage::MappedColumn& value : partition.columns) {
        (out++)->push_row(value.view, 0);
      }
      // The rows that a source has are always its latest.
      const std::uint64_t rows = std::min(source.history_rows + source.intraday_rows(),
                                          source.end_row - source.replaced_below);
      out[0].push<std::string_view>(source.location.source);
      const binlog::LogId log = first_log_of(opened, source);
      log == binlog::LogId{} ? out[1].push_null() : out[1].push<std::string_view>(log.text());
      out[2].push(source.end_row - rows);
      out[3].push(source.end_row - std::min(rows, source.intraday_rows()));
      out[4].push(source.end_row);
      out[5].push(static_cast<std::uint8_t>(may_match.contains(&source)));
      grouping.empty() ? out[6].push_null()
                       : out[6].push<std::string_view>(table.table().columns[grouping[0]].name);
    }
  }

  std::shared_ptr<const schema::Table> table_;
  Predicate filter_;
  Shape shape_;
};

std::shared_ptr<const Relation> bind_locations(Snapshot& snapshot, const Arguments& arguments) {
  const auto table = base_table(snapshot, arguments.at<std::string>(0));
  Predicate filter;
  if (const auto* condition = arguments.find<std::string>("filter")) {
    filter = arguments.compile_filter(table_shape(*table), *condition).predicate;
  }
  return std::make_shared<LocationRelation>(table, std::move(filter));
}

} // namespace

TableFunction locations_function() {
  return {"locations", {Parameter::text}, {{"filter", Parameter::text}}, bind_locations};
}

} // namespace tailrace::query
