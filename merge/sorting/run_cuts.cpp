#include "tailrace/merge/sorting/run_cuts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <ranges>

#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/sorting/row_order.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::merge {
namespace {

/// Cuts then differ from their intended size by about an eighth.
constexpr std::uint64_t samples_per_cut = 64;

/// One key of one row, in the order that RowOrder gives.
struct Cell {
  bool has_value = false;
  binlog::Int128 number = 0;
  std::string_view text;

  auto operator<=>(const Cell&) const = default;
};

/// A row. Runs lie in one array, so their addresses break ties as their order does.
struct Position {
  const Run* run = nullptr;
  std::size_t row = 0;

  auto operator<=>(const Position&) const = default;
};

struct Sample {
  std::vector<Cell> cells;
  Position position;
};

class Cutter {
public:
  Cutter(std::span<const SortKey> keys, const io::Mapping& spill, CutSize size)
      : keys_(keys), spill_(&spill), size_(size) {}

  std::vector<Cut> cut(std::span<const Run* const> runs, std::size_t threads) const {
    const std::vector<Sample> splitters = choose_splitters(runs);
    std::vector<std::vector<std::pair<std::size_t, RunSlice>>> slices(runs.size());
    io::run_in_parallel(threads, runs.size(), [&](std::size_t, std::size_t i) {
      const Run* run = runs[i];
      for (std::size_t first = 0, end = 0; first < run->rows; first = end) {
        const auto next = std::ranges::partition_point(
            splitters, [&](const Sample& splitter) { return !precedes({run, first}, splitter); });
        end = next == splitters.end() ? run->rows
                                      : first_row_where(first, run->rows, [&](std::size_t row) {
                                          return !precedes({run, row}, *next);
                                        });
        TAILRACE_ASSERT(end > first);
        slices[i].emplace_back(next - splitters.begin(), RunSlice{run, first, end - first});
      }
    });
    std::vector<Cut> cuts(splitters.size() + 1);
    for (const auto& [number, slice] : slices | std::views::join) {
      cuts[number].push_back(slice);
    }
    std::erase_if(cuts, [](const Cut& cut) { return cut.empty(); });
    return cuts;
  }

private:
  template <class Holds>
  static std::size_t first_row_where(std::size_t first, std::size_t end, Holds holds) {
    const auto rows = std::views::iota(first, end);
    return first + static_cast<std::size_t>(std::ranges::partition_point(rows, std::not_fn(holds)) -
                                            rows.begin());
  }

  Cell cell_at(Position position, const SortKey& key) const {
    const PackedColumn& column = position.run->columns[key.column];
    const binlog::ColumnView view = column.view(*spill_, position.run->rows);
    if (view.is_null(position.row)) {
      return {};
    }
    return binlog::visit(column.type.scalar, [&]<class T>(T) -> Cell {
      if constexpr (binlog::is_text_v<T>) {
        return {true, 0, view.entry(position.row)};
      } else {
        alignas(T) std::array<char, sizeof(T)> bytes{};
        column.unpack(*spill_, position.row, 1, bytes.data());
        const auto value = io::load<T>(bytes.data());
        if constexpr (std::is_floating_point_v<T>) {
          return {true, storage::order_key(value)};
        } else {
          return key.entries != nullptr
                     ? Cell{true, 0, key.entries->entry(static_cast<std::size_t>(value))}
                     : Cell{true, value};
        }
      }
    });
  }

  /// `cell(i)` gives the row's cell for key `i`.
  template <class CellOf> bool precedes(CellOf cell, Position position, const Sample& other) const {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (const auto order = cell(i) <=> other.cells[i]; order != 0) {
        return (order < 0) != keys_[i].is_descending;
      }
    }
    return position < other.position;
  }

  bool precedes(Position position, const Sample& other) const {
    return precedes([&](std::size_t i) { return cell_at(position, keys_[i]); }, position, other);
  }

  /// What the rows before this one count towards a cut's bytes.
  std::uint64_t weight_before(const Run& run, std::size_t row) const {
    std::uint64_t row_bytes = 0;
    std::uint64_t variable_bytes = 0;
    for (const PackedColumn& column : run.columns) {
      row_bytes += std::max<std::size_t>(sizeof(std::uint32_t), binlog::width_bytes(column.type));
      variable_bytes += column.variable_bytes(*spill_, row);
    }
    return (row * std::max(row_bytes, size_.bytes / size_.rows)) + variable_bytes;
  }

  std::vector<Sample> choose_splitters(std::span<const Run* const> runs) const {
    std::uint64_t total = 0;
    for (const Run* run : runs) {
      total += weight_before(*run, run->rows);
    }
    const std::uint64_t cuts = (total + size_.bytes - 1) / size_.bytes;
    const std::uint64_t stride = std::max<std::uint64_t>(1, total / (cuts * samples_per_cut));
    // Runs of one day are alike, so sampling each at the same rows would find the same few keys.
    std::mt19937_64 phases; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same rows give the same file
    std::vector<Sample> samples;
    for (const Run* run : runs) {
      const std::uint64_t end = cuts > 1 ? weight_before(*run, run->rows) : 0;
      for (std::uint64_t weight = phases() % stride; weight < end; weight += stride) {
        const Position position{run, first_row_where(0, run->rows, [&](std::size_t row) {
                                  return weight_before(*run, row + 1) > weight;
                                })};
        samples.push_back({{}, position});
        for (const SortKey& key : keys_) {
          samples.back().cells.push_back(cell_at(position, key));
        }
      }
    }
    std::ranges::sort(samples, [&](const Sample& a, const Sample& b) {
      return precedes([&](std::size_t i) { return a.cells[i]; }, a.position, b);
    });
    std::vector<Sample> splitters;
    for (std::uint64_t i = 1; i < cuts && !samples.empty(); ++i) {
      splitters.push_back(samples[i * samples.size() / cuts]);
    }
    return splitters;
  }

  std::span<const SortKey> keys_;
  const io::Mapping* spill_;
  CutSize size_;
};

} // namespace

Cut reordered(const Cut& cut, std::span<const std::uint32_t> order) {
  std::vector<std::size_t> ends;
  for (const RunSlice& slice : cut) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + slice.count);
  }
  Cut pieces;
  for (; !order.empty(); order = order.subspan(pieces.back().count)) {
    const auto end = std::ranges::upper_bound(ends, order.front());
    const RunSlice& slice = cut[static_cast<std::size_t>(end - ends.begin())];
    const std::size_t left = *end - order.front();
    pieces.push_back({slice.run, slice.first + slice.count - left,
                      count_unbroken(order.first(std::min(left, order.size())))});
  }
  return pieces;
}

std::vector<Cut> cut_runs(std::span<const Run> runs, std::span<const SortKey> keys,
                          const io::Mapping& spill, CutSize size, std::size_t threads) {
  std::map<std::uint32_t, std::vector<const Run*>> by_writable;
  for (const Run& run : runs) {
    by_writable[run.writable].push_back(&run);
  }
  std::vector<Cut> cuts;
  for (const auto& entry : by_writable) {
    cuts.append_range(Cutter(keys, spill, size).cut(entry.second, threads) | std::views::as_rvalue);
  }
  return cuts;
}

} // namespace tailrace::merge
