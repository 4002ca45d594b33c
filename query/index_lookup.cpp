#include "tailrace/query/index_lookup.hpp"

#include <atomic>
#include <ranges>

#include "tailrace/io/parallel.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/table_fields.hpp"

namespace tailrace::query {
namespace {

using index::PositionRange;

// Part of a lookup runs on one thread, and a scan on all. Below the allowances neither takes any
// time.
constexpr std::uint64_t rows_worth_one_entry = 6;
constexpr std::uint64_t rows_worth_one_range = 128;
constexpr std::uint64_t allowed_entries = 1024;
constexpr std::uint64_t allowed_ranges = 256;
constexpr std::uint64_t entries_for_each_worker = 20'000;

/// Sorts them, and joins those that touch.
std::vector<PositionRange> joined(std::vector<PositionRange> ranges) {
  if (!std::ranges::is_sorted(ranges, {}, &PositionRange::first)) {
    std::ranges::sort(ranges, {}, &PositionRange::first);
  }
  std::vector<PositionRange> result;
  for (const PositionRange range : ranges) {
    if (!result.empty() && result.back().end == range.first) {
      result.back().end = range.end;
    } else {
      result.push_back(range);
    }
  }
  return result;
}

} // namespace

SplitFilter split_by_keys(const Predicate& filter, std::span<const Field> keys) {
  std::vector<Predicate> on_keys;
  std::vector<Predicate> rest;
  for (const Predicate& part : filter.conjuncts()) {
    const bool is_on_keys = std::ranges::all_of(
        part.fields(), [&](Field field) { return std::ranges::contains(keys, field); });
    (is_on_keys ? on_keys : rest).push_back(part);
  }
  return {Predicate::all_of(on_keys), Predicate::all_of(rest)};
}

ScanPlan plan_entries(const StoredIndex& index, const Shape& shape, const Predicate& on_keys) {
  ScanPlan plan;
  for (const auto& entries : index.entries) {
    if (Predicate filter = within_bounds(*entries, shape, on_keys); !filter.is_never()) {
      plan.units.push_back({.source = entries, .filter = std::move(filter)});
    }
  }
  return plan;
}

std::optional<std::vector<PositionRange>> look_up(const StoredIndex& index,
                                                  const schema::Table& table, const Shape& shape,
                                                  const Predicate& on_keys, std::uint64_t rows) {
  const ScanPlan plan = plan_entries(index, shape, on_keys);
  if (plan.rows() > allowed_entries + (rows / rows_worth_one_entry)) {
    return std::nullopt;
  }
  const std::uint64_t max_ranges = allowed_ranges + (rows / rows_worth_one_range);
  std::vector<std::vector<PositionRange>> found(plan.units.size());
  std::atomic<std::uint64_t> range_count = 0;
  const auto are_few = [&] { return range_count <= max_ranges; };
  const auto search = [&](std::size_t, std::size_t unit) {
    Batch batch(plan.units[unit]);
    if (batch.count() == 0) {
      return;
    }
    const binlog::ColumnView counts = batch.column(range_count_field(table));
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < batch.count(); ++i) {
      total += counts.at<std::int64_t>(batch.row(i));
    }
    range_count += total;
    if (!are_few()) {
      return;
    }
    const binlog::ColumnView sets = batch.column(row_set_field(table));
    for (std::size_t i = 0; i < batch.count(); ++i) {
      found[unit].append_range(index::decode_row_set(sets.at<std::string_view>(batch.row(i))));
    }
    std::ranges::sort(found[unit], {}, &PositionRange::first);
  };
  io::run_in_parallel(
      std::min<std::uint64_t>(plan.rows() / entries_for_each_worker, io::usable_cores()),
      found.size(), search, are_few);
  if (!are_few()) {
    return std::nullopt;
  }
  std::vector<PositionRange> ranges(std::from_range, found | std::views::join);
  return joined(std::move(ranges));
}

void narrow(Stretch& stretch, std::span<const PositionRange> ranges) {
  const std::uint64_t base = stretch.positions.first;
  std::vector<PositionRange>& kept = stretch.unit.ranges;
  TAILRACE_ASSERT(kept.size() <= 1);
  const PositionRange own =
      kept.empty() ? stretch.positions : PositionRange{base + kept[0].first, base + kept[0].end};
  kept.clear();
  for (auto range = std::ranges::upper_bound(ranges, own.first, {}, &PositionRange::end);
       range != ranges.end() && range->first < own.end; ++range) {
    kept.push_back(
        {std::max(range->first, own.first) - base, std::min(range->end, own.end) - base});
  }
  stretch.is_dropped |= kept.empty();
}

} // namespace tailrace::query
