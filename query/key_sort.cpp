#include "tailrace/query/key_sort.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <ranges>

#include "tailrace/index/key_table.hpp"
#include "tailrace/index/row_refs.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/query/batch.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

constexpr std::size_t slice_rows = 32768;

/// A row of the input. Its part is a unit.
using Place = index::RowRef;

/// One run of the sort, shared by the threads that take its slices.
class Sort {
public:
  Sort(ScanPlan input, Shape shape, std::vector<SortKey> order, std::size_t grouped,
       std::vector<Field> fields)
      : input_(std::move(input)), shape_(std::move(shape)), order_(std::move(order)),
        fields_(std::move(fields)), grouped_(grouped), units_(input_.units.size()),
        sorted_(slices()) {}

  std::size_t slices() const { return (input_.rows() + slice_rows - 1) / slice_rows; }

  /// Slices past the last row that passes are empty.
  std::shared_ptr<const RowSource> slice(std::size_t number) {
    for (std::size_t unit = next_unit_++; unit < units_.size(); unit = next_unit_++) {
      open(unit);
    }
    is_placed_.run([this] { place_rows(); });
    const std::size_t first = std::min(number * slice_rows, place_count());
    const std::size_t end = std::min(first + slice_rows, place_count());
    if (first < end && grouped_ < order_.size()) {
      const std::size_t earliest = *(std::ranges::upper_bound(starts_, first) - 1) / slice_rows;
      for (const std::size_t task : {number, earliest}) {
        sorted_[task].run([&] { sort_groups_starting_in(task); });
      }
    }
    const std::span<const Place> places(places_ + first, end - first);
    std::vector<storage::MappedColumn> columns(shape_.fields.size());
    const std::vector<std::uint32_t> taken = rows_by_unit(places);
    for (const Field field : fields_) {
      const bool is_text_key = group_keys_.contains(field) && first < end;
      columns[field] =
          is_text_key ? key_column(field, first, end) : own_column(column_at(field, places, taken));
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
    for (const SortKey& key : std::span(order_).first(grouped_)) {
      fields.push_back(key.field);
    }
    return fields;
  }

  std::vector<index::Direction> directions(std::size_t from) const {
    std::vector<index::Direction> found;
    for (const SortKey& key : std::span(order_).subspan(from)) {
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

  /// Units next to each other, which one thread counts and then places.
  struct Share {
    std::uint32_t first_unit;
    index::KeyTable keys;
    /// By unit, the number of each row's key in `keys`.
    std::vector<std::vector<std::uint32_t>> numbers;
    /// By key number: first how many rows it has, and then where the next one goes.
    std::vector<std::size_t> next;
  };

  /// A counting sort on the rank of each row's key.
  void place_rows() {
    const std::vector<binlog::Type> types = types_of(shape_, grouping_fields());
    std::vector<Share> shares;
    for (std::size_t count = input_.workers(), i = 0; i < count; ++i) {
      const std::size_t first = units_.size() * i / count;
      shares.emplace_back(first, index::KeyTable(types))
          .numbers.resize((units_.size() * (i + 1) / count) - first);
    }
    io::run_in_parallel(shares.size(), shares.size(),
                        [&](std::size_t, std::size_t i) { count_rows(shares[i]); });
    find_starts(shares, index::KeyTable(types));
    // Left unset, so that each page is first touched by the thread that fills it.
    place_bytes_.resize(place_count() * sizeof(Place));
    places_ = place_bytes_.as<Place>();
    io::run_in_parallel(shares.size(), shares.size(),
                        [&](std::size_t, std::size_t i) { put_in_place(shares[i]); });
  }

  void count_rows(Share& share) {
    const std::vector<Field> fields = grouping_fields();
    for (std::size_t unit = share.first_unit; std::vector<std::uint32_t>& numbers : share.numbers) {
      if (Batch& batch = open(unit++); batch.count() > 0) {
        numbers = share.keys.add(batch.columns(fields), batch.passing_rows());
        share.next.resize(share.keys.size());
        for (const std::uint32_t number : numbers) {
          ++share.next[number];
        }
      }
    }
  }

  void find_starts(std::span<Share> shares, index::KeyTable keys) {
    std::vector<std::vector<std::uint32_t>> common_numbers;
    std::vector<std::size_t> next;
    for (Share& share : shares) {
      const auto& common =
          common_numbers.emplace_back(keys.add(share.keys.columns(), share.keys.size()));
      next.resize(keys.size());
      for (std::size_t number = 0; number < common.size(); ++number) {
        next[common[number]] += share.next[number];
      }
    }
    const std::vector<std::uint32_t> order = index::sort_rows(keys.columns(), directions(0));
    for (std::size_t key = 0; key < grouped_; ++key) {
      const Field field = order_[key].field;
      if (ColumnBuffer sorted(shape_.fields[field].type); sorted.type().is_text()) {
        sorted.gather(keys.columns()[key], order.data(), order.size());
        group_keys_[field] = own_column(std::move(sorted));
      }
    }
    starts_ = {0};
    for (const std::uint32_t number : order) {
      starts_.push_back(starts_.back() + std::exchange(next[number], starts_.back()));
    }
    for (auto [share, common] : std::views::zip(shares, common_numbers)) {
      for (std::size_t number = 0; number < common.size(); ++number) {
        next[common[number]] += std::exchange(share.next[number], next[common[number]]);
      }
    }
  }

  void put_in_place(Share& share) {
    for (std::uint32_t unit = share.first_unit; std::vector<std::uint32_t>& kept : share.numbers) {
      const Batch& batch = *units_[unit].batch;
      const std::vector<std::uint32_t> numbers = std::move(kept);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        places_[share.next[numbers[i]]++] = {unit, static_cast<std::uint32_t>(batch.row(i))};
      }
      ++unit;
    }
  }

  /// Orders each of those groups by the remaining keys.
  void sort_groups_starting_in(std::size_t slice) {
    const auto start_from = [&](std::size_t position) {
      return std::ranges::lower_bound(starts_, std::min(position, place_count()));
    };
    const auto first = start_from(slice * slice_rows);
    const auto end = start_from((slice + 1) * slice_rows);
    const std::vector<Place> places(places_ + *first, places_ + *end);
    const std::vector<std::uint32_t> taken = rows_by_unit(places);
    std::vector<ColumnBuffer> keys;
    for (const SortKey& key : std::span(order_).subspan(grouped_)) {
      keys.push_back(column_at(key.field, places, taken));
    }
    const std::vector<index::Direction> rest = directions(grouped_);
    for (auto group = first; group != end; ++group) {
      std::vector<ColumnView> views;
      for (ColumnBuffer& key : keys) {
        views.push_back(key.view().slice(*group - *first, group[1] - *group));
      }
      std::ranges::transform(index::sort_rows(views, rest), places_ + *group,
                             [&](std::uint32_t row) { return places[*group - *first + row]; });
    }
  }

  /// Needs no look at the rows: the groups' keys are its dictionary.
  storage::MappedColumn key_column(Field field, std::size_t first, std::size_t end) const {
    const std::size_t first_group = std::ranges::upper_bound(starts_, first) - starts_.begin() - 1;
    std::vector<std::uint32_t> codes;
    codes.reserve(end - first);
    std::uint32_t groups = 0;
    for (; codes.size() < end - first; ++groups) {
      codes.resize(std::min(starts_[first_group + groups + 1], end) - first, groups);
    }
    const storage::MappedColumn& keys = group_keys_.at(field);
    return coded_rows({keys.view.slice(first_group, groups), keys.owner}, std::move(codes));
  }

  std::vector<std::uint32_t> rows_by_unit(std::span<const Place> places) const {
    std::vector<std::uint32_t> rows(units_.size());
    for (const Place place : places) {
      ++rows[place.part];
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
    return index::gather_rows(shape_.fields[field].type, columns, places);
  }

  /// A unit's columns are freed with its last row, so a file in key order is never held whole.
  void release(std::span<const std::uint32_t> taken) {
    for (std::size_t number = 0; number < units_.size(); ++number) {
      if (Unit& unit = units_[number]; taken[number] > 0) {
        const std::scoped_lock lock(unit.mutex);
        unit.rows_left -= taken[number];
        if (unit.rows_left == 0) {
          unit.batch.reset();
        }
      }
    }
  }

  ScanPlan input_;
  Shape shape_;
  std::vector<SortKey> order_;
  std::vector<Field> fields_;
  /// How many of the sort keys are sorted as distinct tuples.
  std::size_t grouped_;
  std::vector<Unit> units_;
  std::atomic<std::size_t> next_unit_ = 0;
  Once is_placed_;
  io::ByteBuffer place_bytes_;
  Place* places_ = nullptr;
  /// Where each group of equal keys starts in `places_`, and then the end.
  std::vector<std::size_t> starts_;
  /// Each group's keys, where they are text.
  std::map<Field, storage::MappedColumn> group_keys_;
  std::vector<Once> sorted_;
};

} // namespace

std::vector<ScanUnit> sort_by_keys(const ScanPlan& input, const Shape& shape,
                                   std::vector<SortKey> order, std::size_t grouped,
                                   std::vector<Field> fields) {
  const auto sort =
      std::make_shared<Sort>(input, shape, std::move(order), grouped, std::move(fields));
  std::vector<ScanUnit> units;
  for (std::size_t rows = input.rows(); rows > 0; rows -= units.back().rows()) {
    const auto make = [sort, number = units.size()] { return sort->slice(number); };
    units.push_back({.source = deferred_rows(std::min(rows, slice_rows), make)});
  }
  if (!units.empty()) {
    units.front().locations = input.locations();
  }
  return units;
}

} // namespace tailrace::query
