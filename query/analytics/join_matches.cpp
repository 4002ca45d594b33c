#include "tailrace/query/analytics/join_matches.hpp"

#include <fmt/format.h>

#include <numeric>

#include "tailrace/ingest/files/value_text.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/query/analytics/join_keys.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnView;
using index::RankedRow;

constexpr std::uint32_t no_key = ~std::uint32_t{0};

/// The left rows, with their keys numbered.
struct LeftRows {
  index::KeyTable keys;
  std::vector<PartMatches> parts;
  /// For all the parts' rows in turn. A row without a time has `no_key`.
  std::vector<std::uint32_t> numbers;
  std::vector<std::int64_t> times;
};

/// With every bit flipped, the first row at or after a time is the last at or before it, so `raj`
/// is `aj`.
std::int64_t flip_of(const JoinCall& call) { return call.kind == JoinKind::raj ? -1 : 0; }

LeftRows read_left(const JoinCall& call, const TableParts& parts, std::size_t workers) {
  const std::uint64_t row_bytes = call.is_as_of() ? 48 + (workers * sizeof(RankedRow)) : 24;
  LeftRows left{index::KeyTable(call.key_types), std::vector<PartMatches>(parts.size())};
  for (std::size_t part = 0; part < parts.size(); ++part) {
    TableParts::Opened opened = parts.open(part);
    if (opened.rows.empty()) {
      continue;
    }
    const std::size_t start = left.numbers.size();
    if (start + opened.rows.size() >= no_key) {
      throw Error("the left side has more than 4 billion rows", call.name, "name fewer partitions");
    }
    parts.charge(opened.rows.size() * row_bytes);
    const std::size_t known = left.keys.size();
    left.numbers.append_range(number_keys(left.keys, call, call.left, opened));
    parts.charge_keys(left.keys.columns(), known, sizeof(RankedRow));
    if (call.is_as_of()) {
      const ColumnView times = opened.batch.column(*call.left.input.table->time_column);
      left.times.resize(left.numbers.size());
      for (std::size_t i = 0; i < opened.rows.size(); ++i) {
        left.times[start + i] = times.at<std::int64_t>(opened.rows[i]) ^ flip_of(call);
        left.numbers[start + i] |= times.is_null(opened.rows[i]) ? no_key : 0;
      }
    }
    left.parts[part].left_rows = std::move(opened).rows_in_part();
  }
  return left;
}

/// Calls `take(worker, part, opened, numbers)` for each right part. A key that the left side lacks
/// has a number past those of the left side's.
template <class Take>
void read_right(const JoinCall& call, LeftRows& left, const TableParts& parts, Take take) {
  KnownKeys known(call, call.right, parts, left.keys);
  parts.for_each([&](std::size_t worker, std::size_t part) {
    if (TableParts::Opened opened = parts.open(part); !opened.rows.empty()) {
      take(worker, static_cast<std::uint32_t>(part), opened, known.numbers(opened));
    }
  });
}

std::string key_text(const JoinCall& call, LeftRows& left, std::uint32_t number) {
  std::string text;
  const Shape shape = table_shape(*call.left.input.table);
  for (std::size_t i = 0; const ColumnView& values : left.keys.columns()) {
    text += fmt::format("{}{} = {}", i > 0 ? ", " : "", shape.fields[call.left.keys[i]].name,
                        ingest::json_text(values, number, binlog::TimeUnit::nanos));
    ++i;
  }
  return text;
}

/// For each left row.
std::vector<index::RowRef> match_by_key(const JoinCall& call, LeftRows& left,
                                        const TableParts& right) {
  struct Found {
    index::RowRef ref;
    std::uint64_t count = 0;
  };
  const std::size_t keys = left.keys.size();
  std::vector<std::vector<Found>> found(right.workers(), std::vector<Found>(keys));
  read_right(call, left, right,
             [&](std::size_t worker, std::uint32_t part, TableParts::Opened& opened,
                 const std::vector<std::uint32_t>& numbers) {
               for (std::size_t i = 0; i < numbers.size(); ++i) {
                 if (numbers[i] < keys) {
                   Found& known = found[worker][numbers[i]];
                   known = {
                       {part, static_cast<std::uint32_t>(opened.batch.first()) + opened.rows[i]},
                       known.count + 1};
                 }
               }
             });
  const std::string right_name = call.right.input.table->name.text();
  for (std::uint32_t key = 0; key < keys; ++key) {
    Found& total = found.front()[key];
    for (const std::vector<Found>& other : std::span(found).subspan(1)) {
      total = {other[key].count > 0 ? other[key].ref : total.ref, total.count + other[key].count};
    }
    if (total.count > 1) {
      throw Error(
          fmt::format("{} has {} rows with {}", right_name, total.count, key_text(call, left, key)),
          call.name, "add a key, narrow it with right_filter or partitions, or use SQL's JOIN");
    }
    if (total.count == 0 && call.kind == JoinKind::exact_join) {
      throw Error(fmt::format("{} has no row with {}", right_name, key_text(call, left, key)),
                  call.name, "natural_join gives nulls for such a row");
    }
  }
  std::vector<index::RowRef> refs(left.numbers.size());
  std::ranges::transform(left.numbers, refs.begin(),
                         [&](std::uint32_t key) { return found.front()[key].ref; });
  return refs;
}

/// The left rows that have a time, by key and then by time.
struct Timeline {
  struct Slot {
    std::int64_t time;
    std::uint32_t left_row;
  };
  std::vector<Slot> slots;
  /// Key `k` has the slots from `starts[k]` to `starts[k + 1]`.
  std::vector<std::uint32_t> starts;

  Timeline(const LeftRows& left, std::size_t workers) : starts(left.keys.size() + 1) {
    for (const std::uint32_t key : left.numbers) {
      if (key != no_key) {
        ++starts[key + 1];
      }
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    slots.resize(starts.back());
    std::vector<std::uint32_t> next = starts;
    for (std::uint32_t row = 0; row < left.numbers.size(); ++row) {
      if (left.numbers[row] != no_key) {
        slots[next[left.numbers[row]]++] = {left.times[row], row};
      }
    }
    // Each source's rows mostly come in order, and a merge sort makes use of that.
    io::run_in_parallel(workers, left.keys.size(), [&](std::size_t, std::size_t key) {
      const auto own = std::span(slots).subspan(starts[key], starts[key + 1] - starts[key]);
      if (!std::ranges::is_sorted(own, {}, &Slot::time)) {
        std::ranges::stable_sort(own, {}, &Slot::time);
      }
    });
  }

  /// The key's first slot at or after a time. It searches outwards from the last answer, since the
  /// next time is mostly near the last.
  std::uint32_t first_from(std::uint32_t key, std::int64_t time, std::uint32_t near) const {
    // Mostly it is one of the next few, and which one is too random for a branch.
    constexpr std::uint32_t few = 4;
    if (near > starts[key] && near + few < starts[key + 1] && slots[near - 1].time < time &&
        slots[near + few].time >= time) {
      std::uint32_t found = near;
      for (std::uint32_t i = 0; i < few; ++i) {
        found += slots[near + i].time < time ? 1 : 0;
      }
      return found;
    }
    std::uint32_t low = near;
    std::uint32_t high = near;
    for (std::uint32_t step = 1; high < starts[key + 1] && slots[high].time < time; step *= 2) {
      low = high + 1;
      high += std::min(step, starts[key + 1] - high);
    }
    for (std::uint32_t step = 1; low > starts[key] && slots[low - 1].time >= time; step *= 2) {
      high = low - 1;
      low -= std::min(step, low - starts[key]);
    }
    while (low < high) {
      const std::uint32_t middle = low + ((high - low) / 2);
      slots[middle].time < time ? low = middle + 1 : high = middle;
    }
    return low;
  }
};

// Each right row is offered to the first left row that it could match. A left row's match is then
// the latest offered to it or to an earlier one of its key. So the right side is never sorted.
std::vector<index::RowRef> match_by_time(const JoinCall& call, LeftRows& left,
                                         const TableParts& right) {
  const Timeline line(left, right.workers());
  const std::size_t keys = left.keys.size();
  const std::int64_t flip = flip_of(call);
  const std::int64_t gap = call.is_strict ? 1 : 0;
  std::vector<std::vector<RankedRow>> offered(right.workers());
  std::vector<std::vector<std::uint32_t>> cursors(right.workers(), line.starts);
  read_right(call, left, right,
             [&](std::size_t worker, std::uint32_t part, TableParts::Opened& opened,
                 const std::vector<std::uint32_t>& numbers) {
               const ColumnView times = opened.batch.column(*call.right.input.table->time_column);
               const std::vector<std::uint64_t> orders = right.orders(part, opened.batch);
               const auto first = static_cast<std::uint32_t>(opened.batch.first());
               offered[worker].resize(line.slots.size());
               RankedRow* best = offered[worker].data();
               std::uint32_t* near = cursors[worker].data();
               for (std::size_t i = 0; i < numbers.size(); ++i) {
                 if (const std::uint32_t later =
                         numbers[std::min(i + index::prefetch_lead, numbers.size() - 1)];
                     later < keys) {
                   const std::size_t slot = near[later];
                   __builtin_prefetch(line.slots.data() + slot - (slot > 0 ? 1 : 0));
                   __builtin_prefetch(line.slots.data() + std::min(slot + 4, line.slots.size()));
                   __builtin_prefetch(best + slot);
                   __builtin_prefetch(best + std::min(slot + 2, line.slots.size()));
                 }
                 const std::uint32_t key = numbers[i];
                 const std::uint32_t row = opened.rows[i];
                 const std::int64_t time = times.at<std::int64_t>(row) ^ flip;
                 if (key >= keys || times.is_null(row) ||
                     time > std::numeric_limits<std::int64_t>::max() - gap) {
                   continue;
                 }
                 const std::uint32_t slot = near[key] = line.first_from(key, time + gap, near[key]);
                 if (slot < line.starts[key + 1]) {
                   best[slot].keep_later(
                       {time, orders[row] ^ static_cast<std::uint64_t>(flip), {part, first + row}});
                 }
               }
             });
  std::erase_if(offered, [](const std::vector<RankedRow>& rows) { return rows.empty(); });

  std::vector<index::RowRef> refs(left.numbers.size());
  const auto tolerance = static_cast<std::uint64_t>(call.tolerance_nanos.value_or(-1));
  for (std::size_t key = 0; key < keys; ++key) {
    RankedRow latest;
    for (std::uint32_t slot = line.starts[key]; slot < line.starts[key + 1]; ++slot) {
      for (const std::vector<RankedRow>& rows : offered) {
        latest.keep_later(rows[slot]);
      }
      if (static_cast<std::uint64_t>(line.slots[slot].time) -
              static_cast<std::uint64_t>(latest.time) <=
          tolerance) {
        refs[line.slots[slot].left_row] = latest.ref;
      }
    }
  }
  return refs;
}

} // namespace

std::vector<PartMatches> match_rows(const JoinCall& call, const TableParts& left,
                                    const TableParts& right) {
  LeftRows rows = read_left(call, left, right.workers());
  if (rows.numbers.empty()) {
    return std::move(rows.parts);
  }
  const auto refs =
      call.is_as_of() ? match_by_time(call, rows, right) : match_by_key(call, rows, right);
  auto next = refs.begin();
  for (PartMatches& part : rows.parts) {
    part.right_rows.assign(next, next + std::ssize(part.left_rows));
    next += std::ssize(part.left_rows);
  }
  return std::move(rows.parts);
}

} // namespace tailrace::query
