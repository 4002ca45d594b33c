#include "tailrace/query/key_rows.hpp"

#include <fmt/format.h>

#include "tailrace/index/sort_rows.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/plan_notes.hpp"
#include "tailrace/query/planner.hpp"
#include "tailrace/query/snapshot.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

constexpr binlog::Type count_type{binlog::Scalar::int64};
constexpr binlog::Type row_set_type{binlog::Scalar::int64, true};

/// It has the table's fields, with `row_count` for the count and `row_set` after it.
class KeyRows final : public RowSource {
public:
  KeyRows(StoredTable& table, std::vector<Field> keys, ScanRequest request, const ScanPlan& counted)
      : table_(table), keys_(std::move(keys)), request_(std::move(request)),
        tuples_(types_of(table.shape(), keys_)) {
    std::vector<std::int64_t> counts;
    for (const ScanUnit& unit : counted.units) {
      if (Batch batch(unit); batch.count() > 0) {
        const auto numbers = tuples_.add(batch.columns(keys_), batch.passing_rows());
        const ColumnView rows = batch.column(count_field(table.table()));
        counts.resize(tuples_.size());
        for (std::size_t i = 0; i < numbers.size(); ++i) {
          counts[numbers[i]] += rows.at<std::int64_t>(batch.row(i));
        }
      }
    }
    order_ = index::sort_rows(tuples_.columns());
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      columns_[keys_[key]] = in_order(tuples_.columns()[key]);
    }
    columns_[count_field(table.table())] =
        in_order({.rows = counts.size(), .values = reinterpret_cast<const char*>(counts.data())});
  }

  std::size_t rows() const override { return order_.size(); }

  storage::MappedColumn read(Field field, std::size_t first, std::size_t count) const override {
    const std::scoped_lock lock(mutex_);
    if (!columns_.contains(field)) {
      columns_[field] = row_sets();
    }
    return {columns_[field].view.slice(first, count), nullptr};
  }

private:
  storage::MappedColumn in_order(const ColumnView& values) const {
    ColumnBuffer sorted(values.type);
    sorted.gather(values, order_.data(), order_.size());
    return own_column(std::move(sorted));
  }

  /// Reads every row that passes, so it is done only for those who ask.
  storage::MappedColumn row_sets() const {
    std::vector<std::vector<std::int64_t>> positions(tuples_.size());
    std::int64_t end = 0;
    for (const PartitionValues* partition : table_.partitions({})) {
      // What to add to a `_seq`. The rows that a source has are always its latest.
      std::map<std::string_view, std::int64_t> shifts;
      for (const storage::SourceSnapshot& source : table_.open(*partition).sources) {
        end += static_cast<std::int64_t>(std::min(source.history_rows + source.intraday_rows(),
                                                  source.end_row - source.replaced_below));
        shifts[source.location.source] = end - static_cast<std::int64_t>(source.end_row);
      }
      for (const ScanUnit& unit : plan_partition(table_, *partition, request_).units) {
        if (Batch batch(unit); batch.count() > 0) {
          const auto numbers = tuples_.add(batch.columns(keys_), batch.passing_rows());
          const ColumnView sources = batch.column(source_field(table_.table()));
          const ColumnView seqs = batch.column(seq_field(table_.table()));
          for (std::size_t i = 0; i < numbers.size(); ++i) {
            positions.at(numbers[i])
                .push_back(shifts.at(sources.at<std::string_view>(batch.row(i))) +
                           seqs.at<std::int64_t>(batch.row(i)));
          }
        }
      }
    }
    ColumnBuffer sets(row_set_type);
    for (const std::uint32_t number : order_) {
      std::vector<std::int64_t> set = std::move(positions[number]);
      std::ranges::sort(set);
      sets.elements().append(
          {.rows = set.size(), .values = reinterpret_cast<const char*>(set.data())});
      sets.end_array();
    }
    return own_column(std::move(sets));
  }

  StoredTable& table_;
  std::vector<Field> keys_;
  ScanRequest request_;
  std::vector<std::uint32_t> order_;
  mutable std::mutex mutex_;
  mutable index::KeyTable tuples_;
  mutable std::map<Field, storage::MappedColumn> columns_;
};

class KeyRelation final : public Relation {
public:
  KeyRelation(std::shared_ptr<const schema::Table> table, const std::vector<std::string>& names)
      : table_(std::move(table)), shape_(table_shape(*table_)), keys_(key_fields(*table_, names)) {
    shape_.fields[count_field(*table_)] = {"row_count", count_type};
    shape_.fields.push_back({"row_set", row_set_type});
    shape_.hidden.clear();
    shape_.shown = keys_;
    shape_.shown.insert(shape_.shown.end(), {count_field(*table_), count_field(*table_) + 1});
  }

  std::string name() const override {
    return fmt::format("{} by ({})", table_->name.text(), field_names(shape_, keys_));
  }
  const Shape& shape() const override { return shape_; }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    StoredTable& table = snapshot.open(table_);
    const ScanRequest rows{.filter = request.filter.only(keys_),
                           .uses_indexes = request.uses_indexes};
    ScanRequest counts = rows;
    counts.counting = std::make_shared<Counting>(keys_, count_field(*table_));
    const ScanPlan counted = plan_table(table, counts);
    const auto make = [&table, keys = keys_, rows, counted] {
      return std::make_shared<KeyRows>(table, keys, rows, counted);
    };
    return {{{.source = deferred_rows(counted.rows(), make),
              .filter = request.filter,
              .locations = counted.locations()}},
            counted.notes};
  }

private:
  std::shared_ptr<const schema::Table> table_;
  Shape shape_;
  std::vector<Field> keys_;
};

} // namespace

std::shared_ptr<const Relation> key_rows(std::shared_ptr<const schema::Table> table,
                                         const std::vector<std::string>& keys) {
  return std::make_shared<KeyRelation>(std::move(table), keys);
}

} // namespace tailrace::query
