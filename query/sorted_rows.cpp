#include "tailrace/query/sorted_rows.hpp"

#include <atomic>
#include <deque>
#include <fmt/format.h>
#include <numeric>

#include "tailrace/query/batch.hpp"
#include "tailrace/query/plan_notes.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

constexpr std::size_t slice_rows = 32768;

/// A row of the input.
struct Place {
  std::uint32_t unit;
  std::uint32_t row;
};

template <class T>
void gather(std::span<const ColumnView> columns, std::span<const Place> places,
            ColumnBuffer& result) {
  // Nearly every row misses the cache, so it is asked for well ahead.
  constexpr std::size_t lead = 16;
  const auto address = [&](Place place) -> const void* {
    const ColumnView& column = columns[place.unit];
    if constexpr (binlog::is_text_v<T>) {
      return column.codes != nullptr ? column.codes + (place.row * column.code_bytes)
                                     : static_cast<const void*>(column.offsets + place.row);
    } else {
      return column.values + (place.row * sizeof(T));
    }
  };
  for (std::size_t i = 0; i < places.size(); ++i) {
    __builtin_prefetch(address(places[std::min(i + lead, places.size() - 1)]));
    const ColumnView& column = columns[places[i].unit];
    column.is_null(places[i].row) ? result.push_null() : result.push(column.at<T>(places[i].row));
  }
}

/// One run of the sort, shared by the threads that take its slices.
class Sort {
public:
  Sort(ScanPlan input, Shape shape, SortRequest request, std::size_t grouped)
      : input_(std::move(input)), shape_(std::move(shape)), request_(std::move(request)),
        grouped_(grouped), units_(input_.units.size()), sorted_(slices()) {}

  std::size_t slices() const { return (input_.rows() + slice_rows - 1) / slice_rows; }

  /// Slices past the last row that passes are empty.
  std::shared_ptr<const RowSource> slice(std::size_t number) {
    for (std::size_t unit = next_unit_++; unit < units_.size(); unit = next_unit_++) {
      open(unit);
    }
    is_placed_.run([this] { place_rows(); });
    const std::size_t first = std::min(number * slice_rows, place_count());
    const std::size_t end = std::min(first + slice_rows, place_count());
    if (first < end && grouped_ < request_.order.size()) {
      const std::size_t earliest = *(std::ranges::upper_bound(starts_, first) - 1) / slice_rows;
      for (const std::size_t task : {number, earliest}) {
        sorted_[task].run([&] { sort_groups_starting_in(task); });
      }
    }
    const std::span<const Place> places(places_.get() + first, end - first);
    std::vector<storage::MappedColumn> columns(shape_.fields.size());
    const std::vector<std::uint32_t> taken = rows_by_unit(places);
    for (const Field field : request_.fields) {
      columns[field] = own_column(column_at(field, places, taken));
    }
    release(taken);
    return memory_rows(std::move(columns), places.size());
  }

private:
  /// Like `std::call_once`, which can hang after a failure.
  class Once {
  public:
    template <class Work> void run(Work work) {
      const std::scoped_lock lock(mutex_);
      if (!is_done_) {
        work();
        is_done_ = true;
      }
    }

  private:
    std::mutex mutex_;
    bool is_done_ = false;
  };

  struct Unit {
    Once is_open;
    std::mutex mutex;
    std::optional<Batch> batch;
    std::size_t rows_left = 0;
  };

  std::size_t place_count() const { return starts_.back(); }

  std::vector<Field> grouping_fields() const {
    std::vector<Field> fields;
    for (const SortKey& key : std::span(request_.order).first(grouped_)) {
      fields.push_back(key.field);
    }
    return fields;
  }

  std::vector<index::Direction> directions(std::size_t from) const {
    std::vector<index::Direction> found;
    for (const SortKey& key : std::span(request_.order).subspan(from)) {
      found.push_back(key.direction);
    }
    return found;
  }

  Batch& open(std::size_t number) {
    Unit& unit = units_[number];
    unit.is_open.run([&] {
      unit.rows_left = unit.batch.emplace(input_.units[number]).count();
      if (unit.rows_left > 0) {
        unit.batch->columns(grouping_fields());
      }
    });
    return *unit.batch;
  }

  /// A counting sort on the rank of each row's key.
  void place_rows() {
    const std::vector<Field> fields = grouping_fields();
    index::KeyTable keys(types_of(shape_, fields));
    std::vector<std::vector<std::uint32_t>> numbers(units_.size());
    std::vector<std::size_t> next;
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      if (Batch& batch = open(unit); batch.count() > 0) {
        numbers[unit] = keys.add(batch.columns(fields), batch.passing_rows());
        next.resize(keys.size());
        for (const std::uint32_t number : numbers[unit]) {
          ++next[number];
        }
      }
    }
    starts_ = {0};
    for (const std::uint32_t number : index::sort_rows(keys.columns(), directions(0))) {
      starts_.push_back(starts_.back() + std::exchange(next[number], starts_.back()));
    }
    places_ = std::make_unique_for_overwrite<Place[]>(place_count());
    for (std::uint32_t unit = 0; unit < units_.size(); ++unit) {
      const Batch& batch = *units_[unit].batch;
      const std::vector<std::uint32_t> own = std::move(numbers[unit]);
      for (std::size_t i = 0; i < own.size(); ++i) {
        places_[next[own[i]]++] = {unit, static_cast<std::uint32_t>(batch.row(i))};
      }
    }
  }

  /// Orders each of those groups by the remaining keys.
  void sort_groups_starting_in(std::size_t slice) {
    const auto start_from = [&](std::size_t position) {
      return std::ranges::lower_bound(starts_, std::min(position, place_count()));
    };
    const auto first = start_from(slice * slice_rows);
    const auto end = start_from((slice + 1) * slice_rows);
    const std::vector<Place> places(places_.get() + *first, places_.get() + *end);
    const std::vector<std::uint32_t> taken = rows_by_unit(places);
    std::vector<ColumnBuffer> keys;
    for (const SortKey& key : std::span(request_.order).subspan(grouped_)) {
      keys.push_back(column_at(key.field, places, taken));
    }
    const std::vector<index::Direction> rest = directions(grouped_);
    for (auto group = first; group != end; ++group) {
      std::vector<ColumnView> views;
      for (ColumnBuffer& key : keys) {
        views.push_back(key.view().slice(*group - *first, group[1] - *group));
      }
      std::ranges::transform(index::sort_rows(views, rest), places_.get() + *group,
                             [&](std::uint32_t row) { return places[*group - *first + row]; });
    }
  }

  std::vector<std::uint32_t> rows_by_unit(std::span<const Place> places) const {
    std::vector<std::uint32_t> rows(units_.size());
    for (const Place place : places) {
      ++rows[place.unit];
    }
    return rows;
  }

  ColumnBuffer column_at(Field field, std::span<const Place> places,
                         std::span<const std::uint32_t> taken) {
    std::vector<ColumnView> columns(units_.size());
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      if (taken[unit] > 0) {
        const std::scoped_lock lock(units_[unit].mutex);
        columns[unit] = units_[unit].batch->column(field);
      }
    }
    ColumnBuffer result(shape_.fields[field].type);
    if (result.type().is_array) {
      for (const Place place : places) {
        result.push_row(columns[place.unit], place.row);
      }
    } else {
      binlog::visit(result.type().scalar, [&]<class T>(T) { gather<T>(columns, places, result); });
    }
    return result;
  }

  /// A unit's columns are freed with its last row, so a file in key order is never held whole.
  void release(std::span<const std::uint32_t> taken) {
    for (std::size_t number = 0; number < units_.size(); ++number) {
      if (Unit& unit = units_[number]; taken[number] > 0) {
        const std::scoped_lock lock(unit.mutex);
        if ((unit.rows_left -= taken[number]) == 0) {
          unit.batch.reset();
        }
      }
    }
  }

  ScanPlan input_;
  Shape shape_;
  SortRequest request_;
  /// How many of the sort keys are sorted as distinct tuples.
  std::size_t grouped_;
  std::vector<Unit> units_;
  std::atomic<std::size_t> next_unit_ = 0;
  Once is_placed_;
  std::unique_ptr<Place[]> places_;
  /// Where each group of equal keys starts in `places_`, and then the end.
  std::vector<std::size_t> starts_;
  std::vector<Once> sorted_;
};

class SortedRelation final : public Relation {
public:
  SortedRelation(std::shared_ptr<const TableRelation> table, SortRequest request,
                 std::size_t grouped, index::IndexKeys keys)
      : table_(std::move(table)), request_(std::move(request)), grouped_(grouped),
        keys_(std::move(keys)) {}

  std::string name() const override { return table_->name(); }
  const Shape& shape() const override { return table_->shape(); }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    const ScanPlan input = table_->plan(snapshot, request);
    const auto sort = std::make_shared<Sort>(input, shape(), request_, grouped_);
    ScanPlan plan{.notes = input.notes};
    plan.notes.emplace_back("Ordered by index", fmt::format("({})", field_names(shape(), keys_)));
    for (std::size_t rows = input.rows(); rows > 0; rows -= plan.units.back().rows()) {
      const auto make = [sort, number = plan.units.size()] { return sort->slice(number); };
      plan.units.push_back({.source = deferred_rows(std::min(rows, slice_rows), make)});
    }
    if (!plan.units.empty()) {
      plan.units.front().locations = input.locations();
    }
    return plan;
  }

private:
  std::shared_ptr<const TableRelation> table_;
  SortRequest request_;
  std::size_t grouped_;
  index::IndexKeys keys_;
};

/// A few units from all over the plan, with rows that pass.
std::deque<Batch> sample_of(const ScanPlan& plan) {
  constexpr std::size_t sampled_units = 3;
  std::deque<Batch> sample;
  const std::size_t step = (plan.units.size() / sampled_units) + 1;
  for (std::size_t unit = step / 2; unit < plan.units.size(); unit += step) {
    if (sample.emplace_back(plan.units[unit]).count() == 0) {
      sample.pop_back();
    }
  }
  return sample;
}

bool has_few_keys(std::deque<Batch>& sample, std::span<const Field> fields) {
  constexpr std::size_t min_rows_for_each_key = 6;
  std::size_t keys = 0;
  std::size_t rows = 0;
  for (Batch& batch : sample) {
    index::TupleIds distinct(fields.size());
    distinct.ids_of(batch.columns(fields), batch.passing_rows());
    keys += distinct.size();
    rows += batch.count();
  }
  return keys * min_rows_for_each_key <= rows && rows > 0;
}

std::size_t size_bytes(const ColumnView& column) {
  if (column.type.is_fixed_width() || column.codes != nullptr) {
    return column.rows * std::max(binlog::width_bytes(column.type), column.code_bytes);
  }
  const std::size_t length = column.offsets[column.rows] - column.offsets[0];
  return (4 * column.rows) +
         (column.type.is_array ? size_bytes(column.elements->slice(0, length)) : length);
}

/// At worst every unit is held decoded, and one group has most of the rows.
std::uint64_t bytes_for_each_row(std::deque<Batch>& sample, const SortRequest& request) {
  constexpr std::size_t placing_bytes = 16;
  constexpr std::size_t sorting_bytes = 48;
  std::size_t most = 0;
  for (Batch& batch : sample) {
    std::size_t bytes = 0;
    for (const ColumnView& column : batch.columns(request.fields)) {
      bytes += size_bytes(column);
    }
    most = std::max(most, bytes / batch.rows());
  }
  return request.order.size() == 1 ? placing_bytes + most
                                   : placing_bytes + sorting_bytes + (2 * most);
}

} // namespace

std::shared_ptr<const Relation> sorted_by_index(std::shared_ptr<const TableRelation> table,
                                                const ScanPlan& plan, SortRequest request) {
  std::vector<Field> leading;
  for (const SortKey& key : request.order) {
    const binlog::Type type = table->shape().fields[key.field].type;
    if (type.is_array || type.scalar == binlog::Scalar::character) {
      return nullptr;
    }
    leading.push_back(key.field);
  }
  const std::vector<index::IndexKeys> indexes = index::data_indexes(*table->table());
  std::optional<std::deque<Batch>> sample;
  for (; !leading.empty(); leading.pop_back()) {
    const auto index = std::ranges::find_if(indexes, [&](const index::IndexKeys& keys) {
      return std::ranges::all_of(leading,
                                 [&](Field key) { return std::ranges::contains(keys, key); });
    });
    if (index == indexes.end() ||
        !has_few_keys(sample ? *sample : sample.emplace(sample_of(plan)), leading)) {
      continue;
    }
    if (plan.rows() > std::numeric_limits<std::uint32_t>::max() ||
        plan.rows() * bytes_for_each_row(*sample, request) > request.budget_bytes) {
      return nullptr;
    }
    return std::make_shared<SortedRelation>(std::move(table), std::move(request), leading.size(),
                                            *index);
  }
  return nullptr;
}

} // namespace tailrace::query
