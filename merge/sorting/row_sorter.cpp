#include "tailrace/merge/sorting/row_sorter.hpp"

#include <algorithm>
#include <ranges>

#include "tailrace/io/parallel.hpp"
#include "tailrace/merge/sorting/row_order.hpp"
#include "tailrace/merge/sorting/run_cuts.hpp"
#include "tailrace/merge/sorting/shared_dictionary.hpp"
#include "tailrace/schema/merge_settings.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;

constexpr std::uint64_t row_group_rows = 128 << 10;
constexpr std::uint64_t max_row_group_bytes = 64 << 20;
/// Rows that stay together in ranges this long are moved a range at a time.
constexpr std::size_t long_range_rows = 48;
/// Text that stays together in pieces this large is worth mapping a file again for.
constexpr std::uint64_t large_text_bytes = 64 << 10;

/// Shares of the budget. Runs take most; a thread needs a few times its row group.
struct Budget {
  std::uint64_t run_bytes;
  std::uint64_t dictionary_bytes;
  std::uint64_t mapped_bytes;
  CutSize cut;

  Budget(std::uint64_t bytes, std::size_t threads, bool has_keys)
      : run_bytes(bytes / 8 * 5), dictionary_bytes(bytes / 16), mapped_bytes(bytes / 8),
        cut{row_group_rows,
            std::clamp<std::uint64_t>(bytes / 16 / threads, 1, max_row_group_bytes)} {
    if (!has_keys) { // nothing is gained by holding more than keeps the threads busy
      run_bytes = std::min(run_bytes, 2 * threads * cut.bytes);
    }
  }
};

struct Worker {
  RowOrder order;
  ColumnMover first_mover;
  ColumnMover second_mover;
  LocalDictionary dictionary;
  io::ByteBuffer codes;
};

std::vector<SortKey> keys_of(const schema::Table& table, bool is_in_row_order) {
  std::vector<SortKey> keys;
  for (const std::size_t column : table.grouping_columns()) {
    keys.push_back({column});
  }
  for (const schema::SortColumn& sort : schema::merge_settings(table).sort) {
    keys.push_back({sort.column, sort.is_descending});
  }
  if (!is_in_row_order) {
    keys.push_back({table.columns.size()});
    keys.push_back({table.columns.size() + 1});
  }
  return keys;
}

class Sorter {
public:
  Sorter(const schema::Table& table, const binlog::Partition& partition, const SortInput& input,
         SpillSpace& spill, const JobOptions& options)
      : table_(&table), partition_(&partition), input_(&input), options_(&options), spill_(&spill),
        columns_(file_columns(table)), keys_(keys_of(table, input.is_in_row_order)),
        workers_(options.usable_threads()),
        budget_(options.memory_bytes, workers_.size(), !keys_.empty()),
        dictionaries_(columns_.size()) {
    make_dictionaries();
  }

  void sort(const std::function<void(const SortedRows&)>& consume,
            const std::function<void(std::uint64_t)>& on_rows) {
    std::vector<Run> spilled;
    for (std::span<const Stretch> left = input_->stretches; !left.empty(); memory_.clear()) {
      std::vector<std::vector<Run>> made(left.size());
      const auto make = [&](RunSpace& space, std::size_t first) {
        return [&, first](std::size_t worker, std::size_t i) {
          made[first + i] = make_runs(left[first + i], space, workers_[worker]);
          on_rows(left[first + i].rows);
        };
      };
      // It stops while there is still room for what the threads have under way.
      const auto has_room = [&, before = std::uint64_t{0}, step = std::uint64_t{0}]() mutable {
        const std::uint64_t used = memory_.used_bytes();
        step = std::max(step, used - std::exchange(before, used));
        return used == 0 || used + (step * workers_.size()) <= budget_.run_bytes;
      };
      std::size_t done =
          io::run_in_parallel(workers_.size(), left.size(), make(memory_, 0), has_room);
      if (!keys_.empty() && count_rows(left.subspan(done)) <= count_rows(left.first(done))) {
        done += io::run_in_parallel(workers_.size(), left.size() - done, make(*spill_, done));
      }
      left = left.subspan(done);
      std::vector<Run> runs = left.empty() ? std::exchange(spilled, {}) : std::vector<Run>();
      runs.append_range(made | std::views::join | std::views::as_rvalue);
      if (left.empty() || keys_.empty()) {
        hand_over(runs, consume, on_rows);
      } else {
        spilled.append_range(spill(runs) | std::views::as_rvalue);
      }
    }
  }

private:
  std::size_t source_position() const { return table_->columns.size(); }

  void make_dictionaries() {
    const auto is_coded = [](const schema::Column& column) {
      return column.type.is_text() && column.uses_symbol_table;
    };
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(table_->columns, is_coded));
    for (std::size_t i = 0; i < source_position(); ++i) {
      if (is_coded(columns_[i])) {
        dictionaries_[i] = std::make_unique<SharedDictionary>(
            columns_[i].type, columns_[i].is_grouping, budget_.dictionary_bytes / count);
      }
    }
    for (SortKey& key : keys_) {
      key.entries = dictionaries_[key.column] ? &dictionaries_[key.column]->entries() : nullptr;
    }
    // Sources are numbered in row order, so that their codes sort as they should.
    binlog::ColumnBuffer names(storage::source_column().type);
    for (const std::string_view source : input_->sources) {
      names.push(source);
    }
    auto& sources = dictionaries_[source_position()];
    sources = std::make_unique<SharedDictionary>(names.type(), true,
                                                 std::numeric_limits<std::uint64_t>::max());
    sources->encode(names.view(), workers_[0].codes);
  }

  ColumnView encoded(const storage::HistoryRows& rows, std::size_t i, Worker& worker) const {
    return dictionaries_[i] ? dictionaries_[i]->encode(rows.columns[i].view, worker.codes)
                            : rows.columns[i].view;
  }

  std::vector<std::uint32_t> writables_of(const storage::HistoryRows& rows) const {
    if (!input_->is_spread || schema::merge_settings(*table_).writable_partitions == 1) {
      return std::vector<std::uint32_t>(rows.rows);
    }
    std::vector<ColumnView> inputs;
    for (const std::size_t column : schema::key_formula_columns(*table_)) {
      inputs.push_back(rows.columns[column].view);
    }
    return schema::evaluate_key_formula(*table_, *partition_, inputs, rows.rows);
  }

  static std::uint64_t plain_text_bytes(const ColumnView& column) {
    return column.type.is_text() && column.codes == nullptr
               ? column.offsets[column.rows] - column.offsets[0]
               : 0;
  }

  /// Whether the column is text in a mapped file that no comparison needs.
  bool may_leave(const ColumnView& column, std::size_t i, const io::Mapping& file) const {
    return plain_text_bytes(column) >= large_text_bytes &&
           std::less_equal()(file.data.get(), column.values) &&
           std::less()(column.values, file.data.get() + file.size) &&
           !std::ranges::contains(keys_, i, &SortKey::column);
  }

  /// A run or more for each writable partition that the stretch has rows of.
  std::vector<Run> make_runs(const Stretch& stretch, RunSpace& space, Worker& worker) {
    options_->check_stop();
    const io::Mapping file = stretch.map();
    const storage::HistoryRows rows = stretch.read_in(file, columns_);
    if (rows.rows == 0) {
      return {};
    }
    worker.order.reset(rows.rows);
    for (const SortKey& key : keys_ | std::views::reverse) {
      worker.order.sort_by(key.column == source_position() ? encoded(rows, key.column, worker)
                                                           : rows.columns[key.column].view,
                           key.is_descending);
    }
    const std::vector<std::uint32_t> writables = writables_of(rows);
    if (std::ranges::adjacent_find(writables, std::not_equal_to()) != writables.end()) {
      worker.order.sort_by({.type = code_type,
                            .rows = rows.rows,
                            .values = reinterpret_cast<const char*>(writables.data())},
                           false);
    }
    std::uint64_t text_bytes = 1;
    for (const storage::MappedColumn& column : rows.columns) {
      text_bytes += plain_text_bytes(column.view);
    }
    // Plain text passes through a thread's buffers a run at a time, so runs of it are kept short.
    const std::size_t max_rows =
        std::max<std::size_t>(1, rows.rows * budget_.cut.bytes / text_bytes);
    // As in a log whose writers take turns. Each range is then a run, and its text is not copied.
    const bool has_ranges = text_bytes >= large_text_bytes &&
                            text_bytes / (worker.order.count_jumps() + 1) >= large_text_bytes;
    std::vector<Run> runs;
    for (std::span<const std::uint32_t> left = worker.order.rows(); !left.empty();
         left = left.subspan(runs.back().rows)) {
      const std::uint32_t writable = writables[left.front()];
      const auto end = std::ranges::partition_point(
          left, [&](std::uint32_t row) { return writables[row] == writable; });
      const auto run = left.first(std::min(max_rows, static_cast<std::size_t>(end - left.begin())));
      runs.push_back({writable, has_ranges ? count_unbroken(run) : run.size()});
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const ColumnView column = encoded(rows, i, worker);
      const bool is_left = has_ranges && may_leave(column, i, file);
      for (std::size_t first = 0; Run& run : runs) {
        const auto order = worker.order.rows().subspan(first, run.rows);
        run.columns.push_back(
            is_left ? leave_text(column.slice(order[0], run.rows), file, stretch.map_file, space)
                    : worker.first_mover.pack(column, order, space));
        first += run.rows;
      }
    }
    return runs;
  }

  ColumnView joined(const Cut& cut, std::size_t i, const io::Mapping& spill, Worker& worker) const {
    std::vector<ColumnSlice> slices;
    slices.reserve(cut.size());
    for (const RunSlice& slice : cut) {
      slices.push_back({&slice.run->columns[i], slice.first, slice.count});
    }
    return worker.first_mover.join(slices, spill,
                                   dictionaries_[i] ? dictionaries_[i]->entries() : ColumnView{});
  }

  ColumnView decoded(const ColumnView& column, std::size_t i, Worker& worker) const {
    return column.type == columns_[i].type
               ? column
               : worker.dictionary.decode(column, dictionaries_[i]->entries());
  }

  /// Leaves the cut's order in the worker.
  void order_cut(const Cut& cut, const io::Mapping& spill, Worker& worker) const {
    options_->check_stop();
    worker.order.reset(std::ranges::fold_left(cut | std::views::transform(&RunSlice::count),
                                              std::size_t{0}, std::plus()));
    for (const SortKey& key :
         keys_ | std::views::take(cut.size() > 1 ? keys_.size() : 0) | std::views::reverse) {
      const ColumnView column = joined(cut, key.column, spill, worker);
      worker.order.sort_by(key.entries != nullptr ? decoded(column, key.column, worker) : column,
                           key.is_descending);
    }
  }

  std::vector<Run> spill(std::span<const Run> runs) {
    const std::vector<Cut> cuts = cut_runs(runs, keys_, {}, budget_.cut, workers_.size());
    std::vector<Run> spilled(cuts.size());
    io::run_in_parallel(workers_.size(), cuts.size(), [&](std::size_t thread, std::size_t number) {
      Worker& worker = workers_[thread];
      const Cut& cut = cuts[number];
      order_cut(cut, {}, worker);
      spilled[number] = {cut.front().run->writable, worker.order.rows().size()};
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        spilled[number].columns.push_back(
            worker.second_mover.pack(joined(cut, i, {}, worker), worker.order.rows(), *spill_));
      }
    });
    return spilled;
  }

  void hand_over(std::span<const Run> runs, const std::function<void(const SortedRows&)>& consume,
                 const std::function<void(std::uint64_t)>& on_rows) {
    const std::vector<Cut> cuts =
        cut_runs(runs, keys_, spill_->map(), budget_.cut, workers_.size());
    SpillViews views(*spill_, cuts.size(), budget_.mapped_bytes);
    io::run_in_parallel(workers_.size(), cuts.size(), [&](std::size_t thread, std::size_t number) {
      Worker& worker = workers_[thread];
      const Cut& cut = cuts[number];
      const io::Mapping spill = views.for_cut(number);
      order_cut(cut, spill, worker);
      const std::span<const std::uint32_t> order = worker.order.rows();
      const bool is_scattered = worker.order.count_jumps() > order.size() / long_range_rows;
      const Cut slices = is_scattered ? cut : reordered(cut, order);
      consume({row_groups_ + number, thread, cut.front().run->writable, order.size(),
               [&](std::size_t i) {
                 const ColumnView column = joined(slices, i, spill, worker);
                 return decoded(is_scattered ? worker.second_mover.gather(column, order) : column,
                                i, worker);
               }});
      on_rows(order.size());
    });
    row_groups_ += cuts.size();
  }

  const schema::Table* table_;
  const binlog::Partition* partition_;
  const SortInput* input_;
  const JobOptions* options_;
  SpillSpace* spill_;
  std::vector<schema::Column> columns_;
  std::vector<SortKey> keys_;
  std::vector<Worker> workers_;
  Budget budget_;
  std::vector<std::unique_ptr<SharedDictionary>> dictionaries_;
  MemorySpace memory_;
  std::size_t row_groups_ = 0;
};

} // namespace

void sort_rows(const io::Root& root, const schema::Table& table, const binlog::Partition& partition,
               const SortInput& input, const io::Path& spill_path, const JobOptions& options,
               const std::function<void(const SortedRows&)>& consume,
               const std::function<void(std::uint64_t)>& on_rows) {
  SpillSpace spill(root.fs(), spill_path);
  Sorter(table, partition, input, spill, options).sort(consume, on_rows);
}

} // namespace tailrace::merge
