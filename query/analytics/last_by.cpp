#include <fmt/format.h>

#include "tailrace/index/last_by_state.hpp"
#include "tailrace/index/sort_rows.hpp"
#include "tailrace/query/analytics/functions.hpp"
#include "tailrace/query/analytics/table_parts.hpp"
#include "tailrace/query/plan_notes.hpp"
#include "tailrace/query/planner.hpp"
#include "tailrace/query/stored_rows.hpp"

namespace tailrace::query {
namespace {

struct LastByCall {
  TableInput input;
  std::vector<Field> keys;
  /// Nothing to go by row order alone.
  std::optional<Field> time;
  /// The fields that take their latest value, whichever row has it.
  std::vector<Field> filled;
};

/// A block of the ImportState's copies, which keep their `_seq` in a column.
class CopiedRows final : public RowSource {
public:
  CopiedRows(const StoredTable& table, const PartitionValues& partition,
             const storage::SourceSnapshot& source, storage::Block block)
      : block_(std::move(block)), rows_(block_rows(table, partition, source, block_)),
        seq_(seq_field(table.table())) {}

  std::size_t rows() const override { return block_.rows(); }
  std::optional<binlog::ColumnView> constant(Field field) const override {
    return rows_->constant(field);
  }
  storage::MappedColumn read(Field field, std::size_t first, std::size_t count) const override {
    return field == seq_ ? storage::MappedColumn{block_.column(index::copied_seq_column())
                                                     .view.slice(first, count),
                                                 nullptr}
                         : rows_->read(field, first, count);
  }

private:
  storage::Block block_;
  std::shared_ptr<const RowSource> rows_;
  Field seq_;
};

/// A last-by ImportState whose copies include every row that the call can choose, or null. That
/// holds when the call tells rows apart by nothing but the state's keys and their location.
const schema::ImportState* state_for(const LastByCall& call) {
  const schema::Table& table = *call.input.table;
  std::vector<Field> needed = call.input.filter.predicate.fields();
  needed.append_range(call.keys);
  for (const schema::ImportState& state : table.import_states) {
    const auto is_kept = [&](Field field) {
      return std::ranges::contains(state.keys, field) ||
             (field >= table.columns.size() && field <= source_field(table));
    };
    if (state.kind == schema::ImportStateKind::last_by && call.filled.empty() &&
        !call.input.filter.select && std::ranges::all_of(needed, is_kept)) {
      return &state;
    }
  }
  return nullptr;
}

/// Plans the copies of the sources that have them, and the rows of the others.
void add_with_copies(TableParts& parts, const schema::ImportState& state, ScanRequest request) {
  StoredTable& table = parts.table();
  const Predicate filter = request.filter;
  for (const PartitionValues* partition : parts.partitions(filter)) {
    ScanPlan copied;
    std::vector<Key> others;
    for (const storage::SourceSnapshot& source : table.open(*partition).sources) {
      const Predicate wanted = table.within(source, table.within(*partition, filter));
      const auto blocks = source.is_equal_to_state() && !wanted.is_never()
                              ? index::stored_last_by_rows(table.root(), source.location,
                                                           source.state, table.table(), state.keys)
                              : std::nullopt;
      if (!blocks) {
        others.emplace_back(source.location.source);
        continue;
      }
      for (const storage::Block& block : *blocks) {
        copied.units.push_back(
            {.source = std::make_shared<CopiedRows>(table, *partition, source, block),
             .filter = wanted,
             .locations = {&source}});
      }
    }
    request.filter =
        Predicate::all_of({filter, Predicate::test(source_field(table.table()),
                                                   ValueSet::one_of(std::move(others)))});
    ScanPlan plan = plan_partition(table, *partition, request);
    if (!copied.units.empty()) {
      plan.units.append_range(copied.units);
      plan.notes.emplace_back("Last-by state", field_names(table.shape(), state.keys));
    }
    parts.add(*partition, std::move(plan));
  }
}

index::LatestRows find_latest(const TableParts& parts, const LastByCall& call) {
  std::vector<index::LatestRows> found;
  while (found.size() < parts.workers()) {
    found.emplace_back(types_of(parts.table().shape(), call.keys), 1 + call.filled.size());
  }
  parts.for_each([&](std::size_t worker, std::size_t part) {
    auto [batch, passing] = parts.open(part);
    if (passing.empty()) {
      return;
    }
    const std::vector<binlog::ColumnView> keys = batch.columns(call.keys);
    const binlog::ColumnView times = call.time ? batch.column(*call.time) : binlog::ColumnView();
    const std::vector<std::uint64_t> orders = parts.orders(part, batch);
    const index::RowsToRank rows{static_cast<std::uint32_t>(part),
                                 static_cast<std::uint32_t>(batch.first()),
                                 keys,
                                 passing,
                                 call.time ? &times : nullptr,
                                 orders};
    const std::size_t known = found[worker].keys().front().rows;
    found[worker].number(rows);
    parts.charge_keys(found[worker].keys(), known,
                      (1 + call.filled.size()) * sizeof(index::RankedRow));
    found[worker].offer(0, rows);
    for (std::size_t i = 0; i < call.filled.size(); ++i) {
      const binlog::ColumnView values = batch.column(call.filled[i]);
      found[worker].offer(1 + i, rows, &values);
    }
  });
  for (std::size_t worker = 1; worker < found.size(); ++worker) {
    found.front().merge(found[worker]);
  }
  return std::move(found.front());
}

/// One row for each key, in the keys' order.
std::shared_ptr<const RowSource> latest_rows(const std::shared_ptr<const TableParts>& parts,
                                             const LastByCall& call) {
  const auto latest = std::make_shared<index::LatestRows>(find_latest(*parts, call));
  std::vector<std::uint32_t> order = index::sort_rows(latest->keys());
  const std::size_t rows = order.size();
  return computed_rows(rows, [parts, latest, filled = call.filled,
                              order = std::move(order)](Field field) {
    const auto own = std::ranges::find(filled, field);
    const auto winners = latest->winners(
        own != filled.end() ? 1 + static_cast<std::size_t>(own - filled.begin()) : 0);
    std::vector<index::RowRef> sorted(order.size());
    std::ranges::transform(order, sorted.begin(), [&](std::uint32_t key) { return winners[key]; });
    return parts->gather(field, sorted);
  });
}

class LastBy final : public Relation {
public:
  explicit LastBy(LastByCall call)
      : call_(std::move(call)), shape_(table_shape(*call_.input.table)) {}

  std::string name() const override {
    return fmt::format("{} last by ({})", call_.input.table->name.text(),
                       field_names(shape_, call_.keys));
  }
  const Shape& shape() const override { return shape_; }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    // A test of anything but the keys would change which row is the latest, so it comes after.
    ScanRequest rows{.filter = request.filter.only(call_.keys),
                     .uses_indexes = request.uses_indexes};
    if (request.uses_indexes) {
      rows.filter = Predicate::all_of({rows.filter, request.hint.only(call_.keys)});
    }
    const auto parts = std::make_shared<TableParts>(snapshot, call_.input);
    if (const schema::ImportState* state = request.uses_indexes ? state_for(call_) : nullptr) {
      rows.filter = Predicate::all_of({rows.filter, call_.input.filter.predicate});
      add_with_copies(*parts, *state, rows);
    } else {
      parts->add_all(rows);
    }
    const auto make = [parts, call = call_] { return latest_rows(parts, call); };
    return {{{.source = deferred_rows(parts->plan().rows(), make),
              .filter = request.filter,
              .locations = parts->plan().locations()}},
            parts->plan().notes};
  }

private:
  LastByCall call_;
  Shape shape_;
};

std::shared_ptr<const Relation> bind_last_by(Snapshot& snapshot, const Arguments& arguments) {
  LastByCall call{table_input(snapshot, arguments, 0, "filter")};
  const schema::Table& table = *call.input.table;
  call.keys = key_fields(table, arguments.at<std::vector<std::string>>(1));
  call.time = arguments.is_true("by_row") ? std::nullopt : table.time_column;
  for (Field field = 0; arguments.is_true("skip_nulls") && field < table.columns.size(); ++field) {
    if (!std::ranges::contains(call.keys, field)) {
      call.filled.push_back(field);
    }
  }
  return std::make_shared<LastBy>(std::move(call));
}

} // namespace

TableFunction last_by_function() {
  return {"last_by",
          {Parameter::text, Parameter::texts},
          {{"partitions", Parameter::texts},
           {"filter", Parameter::text},
           {"by_row", Parameter::boolean},
           {"skip_nulls", Parameter::boolean}},
          bind_last_by};
}

} // namespace tailrace::query
