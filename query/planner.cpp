#include "tailrace/query/planner.hpp"

#include "tailrace/io/parallel.hpp"
#include "tailrace/query/index_lookup.hpp"
#include "tailrace/query/plan_notes.hpp"
#include "tailrace/query/stored_rows.hpp"

namespace tailrace::query {
namespace {

using index::IndexKeys;
using index::PositionRange;
using storage::FileSnapshot;
using storage::SourceSnapshot;

/// The sources of a partition that may have rows that pass.
using LiveSources = std::map<std::string_view, const SourceSnapshot*>;

/// The row groups of a file or the blocks of a location, and the way to their indexes.
struct Run {
  std::vector<Stretch> stretches;
  /// Without entries where the index is not stored.
  std::function<StoredIndex(const IndexKeys&)> open_index;
  /// Positions below this are not part of the table.
  std::uint64_t first_position = 0;
  /// Whether the entries of its indexes know their `_source`.
  bool has_one_source = false;
};

class Planner {
public:
  Planner(StoredTable& table, const ScanRequest& request, Tier tier)
      : table_(table), request_(request), tier_(tier) {
    if (request.uses_indexes) {
      indexes_ = index::data_indexes(table.table());
      if (const schema::ImportState* index = table.table().partition_index()) {
        notes_.partition_index = index->keys;
      }
    } else {
      request_.hint = {};
      request_.counting = nullptr;
    }
    wanted_ = Predicate::all_of({request_.filter, request_.hint});
    notes_.filtered = wanted_.fields();
    // An index is likelier to be of use the more of its keys are tested, and the fewer are not.
    std::ranges::stable_sort(indexes_, {}, [&](const IndexKeys& keys) {
      return std::pair(-std::ssize(wanted_.only(keys).fields()), keys.size());
    });
  }

  const Predicate& wanted() const { return wanted_; }

  void add_partition(const PartitionValues& values) {
    partition_ = &values;
    const storage::PartitionSnapshot& partition = table_.open(values);
    notes_.partitions += partition.sources.empty() ? 0 : 1;
    filter_ = table_.within(values, request_.filter);
    hint_ = table_.within(values, request_.hint);
    const Predicate wanted = table_.within(values, wanted_);
    const LiveSources live = sources_that_may_match(partition.sources, wanted);
    if (tier_ != Tier::intraday && !live.empty()) {
      for (const FileSnapshot& file : partition.files) {
        add_file(file, live);
      }
    }
    for (const SourceSnapshot& source : partition.sources) {
      if (tier_ != Tier::historical && source.intraday_rows() > 0 &&
          live.contains(source.location.source)) {
        add_blocks(source);
      }
    }
  }

  ScanPlan finish() {
    notes_.add_to(plan_, table_.shape());
    return std::move(plan_);
  }

private:
  std::uint64_t rows_of(const SourceSnapshot& source) const {
    return (tier_ != Tier::intraday ? source.history_rows : 0) +
           (tier_ != Tier::historical ? source.intraday_rows() : 0);
  }

  /// Asks the sources' partition indexes.
  LiveSources sources_that_may_match(std::span<const SourceSnapshot> sources,
                                     const Predicate& wanted) {
    LiveSources live;
    std::vector<std::pair<const SourceSnapshot*, Predicate>> questions;
    for (const SourceSnapshot& source : sources) {
      Predicate on_keys = table_.within(source, wanted).only(notes_.partition_index);
      if (rows_of(source) > 0 && !on_keys.is_never()) {
        live.emplace(source.location.source, &source);
        if (!on_keys.is_always()) {
          questions.emplace_back(&source, std::move(on_keys));
        }
      }
    }
    std::vector<std::optional<bool>> answers(questions.size());
    io::for_each_small_file(questions.size(), [&](std::size_t i) {
      answers[i] = has_match(*questions[i].first, questions[i].second);
    });
    for (std::size_t i = 0; i < answers.size(); ++i) {
      notes_.locations_asked += answers[i].has_value() ? 1 : 0;
      if (answers[i] == false) {
        ++notes_.locations_skipped;
        live.erase(questions[i].first->location.source);
      }
    }
    return live;
  }

  /// Nothing when the source has no partition index to ask.
  std::optional<bool> has_match(const SourceSnapshot& source, const Predicate& on_keys) const {
    return table_.partition_index(source).transform([&](const auto& blocks) {
      return std::ranges::any_of(blocks, [&](const storage::Block& block) {
        std::vector<storage::MappedColumn> columns;
        const Mask passes = on_keys.select(block.rows(), [&](Field field) {
          return columns.emplace_back(block.column(table_.table().columns[field])).view;
        });
        return std::ranges::contains(passes, 1);
      });
    });
  }

  void add_blocks(const SourceSnapshot& source) {
    Run run{.first_position = source.first_row, .has_one_source = true};
    for (const storage::Block& block : table_.blocks(source)) {
      Stretch stretch{
          {block.first_row(), block.first_row() + block.rows()},
          {.source = block_rows(table_, *partition_, source, block), .locations = {&source}}};
      if (block.first_row() < source.first_row) {
        narrow(stretch, std::array{PositionRange{source.first_row, source.end_row}});
      }
      run.stretches.push_back(std::move(stretch));
    }
    run.open_index = [&](const IndexKeys& keys) {
      const index::LiveIndex& live = table_.live_index(source, keys);
      StoredIndex stored{.keys = keys, .positions = live.rows};
      for (const storage::Block& block : live.entries) {
        stored.entries.push_back(block_rows(table_, *partition_, source, block, true));
      }
      return stored;
    };
    choose_rows(run);
    add_units(run);
  }

  void add_file(const FileSnapshot& file, const LiveSources& live) {
    const std::vector<storage::RowGroup>& groups = file.file->row_groups;
    Run run;
    for (std::size_t number = 0; number < groups.size(); ++number) {
      Stretch stretch{{groups[number].first_row, groups[number].first_row + groups[number].rows},
                      {.source = row_group_rows(table_, *partition_, file, number)}};
      for (const storage::SourceRows& rows : groups[number].sources) {
        if (const auto found = live.find(rows.source); found != live.end()) {
          stretch.unit.locations.push_back(found->second);
        }
      }
      stretch.is_dropped = stretch.unit.locations.empty();
      run.stretches.push_back(std::move(stretch));
    }
    run.open_index = [&](const IndexKeys& keys) {
      StoredIndex stored{.keys = keys, .positions = {0, file.file->rows()}};
      const index::IndexFile* index = file.hidden.empty() ? table_.index_file(file, keys) : nullptr;
      for (std::size_t i = 0; index != nullptr && i < index->summary().row_groups.size(); ++i) {
        stored.entries.push_back(index_file_rows(table_, *partition_, *index, i));
      }
      return stored;
    };
    choose_rows(run);
    // In a grouped file each source's rows are scattered, and there is little to cut off.
    const bool is_grouped = !table_.table().grouping_columns().empty();
    for (std::size_t number = 0; number < groups.size() && !is_grouped; ++number) {
      if (Stretch& stretch = run.stretches[number];
          !stretch.is_dropped && stretch.unit.ranges.empty() &&
          stretch.unit.locations.size() < groups[number].sources.size()) {
        narrow_to_locations(stretch);
      }
    }
    add_units(run);
  }

  /// Keeps the rows from the first of the unit's locations to their last.
  void narrow_to_locations(Stretch& stretch) const {
    std::vector<Key> names;
    for (const SourceSnapshot* source : stretch.unit.locations) {
      names.emplace_back(source->location.source);
    }
    const auto sources =
        stretch.unit.source->read(source_field(table_.table()), 0, stretch.unit.rows());
    const Mask passes = ValueSet::one_of(std::move(names)).select(sources.view);
    const auto position = [&](auto row) {
      return static_cast<std::uint64_t>(row - passes.begin());
    };
    stretch.unit.ranges = {{position(std::ranges::find(passes, 1)),
                            position(std::ranges::find_last(passes, 1).begin()) + 1}};
    stretch.is_dropped = !std::ranges::contains(passes, 1);
  }

  /// Leaves each stretch with the tests that its bounds do not decide.
  void decide(Stretch& stretch, const Predicate& filter, const Predicate& hint) {
    ScanUnit& unit = stretch.unit;
    if (!request_.uses_indexes) {
      unit.filter = filter;
    } else if (!stretch.is_dropped) {
      unit.filter = within_bounds(*unit.source, table_.shape(), filter);
      unit.hint = within_bounds(*unit.source, table_.shape(), hint);
      stretch.is_dropped = unit.filter.is_never() || unit.hint.is_never();
      notes_.rows_out_of_bounds += stretch.is_dropped ? unit.rows() : 0;
    }
  }

  void choose_rows(Run& run) {
    const auto counts = [&](const IndexKeys& keys) { return count_by_index(run, keys); };
    const bool is_counted = request_.counting && std::ranges::any_of(indexes_, counts);
    for (Stretch& stretch : run.stretches) {
      decide(stretch, filter_, hint_);
    }
    for (auto keys = indexes_.begin(); keys != indexes_.end() && !is_counted; ++keys) {
      if (narrow_by_index(run, *keys)) {
        break;
      }
    }
  }

  bool narrow_by_index(Run& run, const IndexKeys& keys) {
    const Predicate on_keys = Predicate::all_of({filter_, hint_}).only(keys);
    std::vector<Stretch*> undecided;
    for (Stretch& stretch : run.stretches) {
      if (!stretch.is_dropped && !on_keys.is_always() &&
          !within_bounds(*stretch.unit.source, table_.shape(), on_keys).is_always()) {
        undecided.push_back(&stretch);
      }
    }
    const StoredIndex stored = undecided.empty() ? StoredIndex() : run.open_index(keys);
    std::erase_if(undecided, [&](const Stretch* stretch) {
      return stored.entries.empty() || stretch->positions.first < stored.positions.first ||
             stretch->positions.end > stored.positions.end;
    });
    std::uint64_t rows = 0;
    for (const Stretch* stretch : undecided) {
      rows += stretch->unit.rows();
    }
    const auto ranges =
        rows == 0 ? std::nullopt : look_up(stored, table_.table(), table_.shape(), on_keys, rows);
    if (!ranges) {
      return false;
    }
    const Predicate filter = split_by_keys(filter_, keys).rest;
    const Predicate hint = split_by_keys(hint_, keys).rest;
    for (Stretch* stretch : undecided) {
      narrow(*stretch, *ranges);
      decide(*stretch, filter, hint);
      for (const PositionRange range : stretch->unit.ranges) {
        rows -= range.end - range.first;
      }
    }
    notes_.data_indexes[keys].rows_skipped += rows;
    return true;
  }

  /// Gives an index's entries in place of its rows, if they have all that the reader needs.
  bool count_by_index(Run& run, const IndexKeys& keys) {
    const SplitFilter filter = split_by_keys(filter_, keys);
    bool needs_keys = !filter.on_keys.is_always();
    for (const Field field : request_.counting->fields) {
      const bool is_known = is_partition_field(table_.table(), field) ||
                            (field == source_field(table_.table()) && run.has_one_source);
      if (!is_known && !std::ranges::contains(keys, field)) {
        return false;
      }
      needs_keys |= !is_known;
    }
    const StoredIndex stored = needs_keys ? run.open_index(keys) : StoredIndex();
    if (stored.entries.empty() || stored.positions.first < run.first_position) {
      return false;
    }
    ScanPlan replaced;
    for (const Stretch& stretch : run.stretches) {
      if (stretch.positions.first >= stored.positions.end) {
        break;
      }
      if (!within_bounds(*stretch.unit.source, table_.shape(), filter.rest).is_always()) {
        return false;
      }
      if (!stretch.is_dropped &&
          !within_bounds(*stretch.unit.source, table_.shape(), filter.on_keys).is_never()) {
        replaced.units.push_back(stretch.unit);
      }
    }
    ScanPlan entries = plan_entries(stored, table_.shape(), filter.on_keys);
    if (2 * entries.rows() > replaced.rows()) {
      return false;
    }
    const std::vector<const SourceSnapshot*> locations = replaced.locations();
    for (ScanUnit& unit : entries.units) {
      unit.locations = locations;
      plan_.units.push_back(std::move(unit));
    }
    const PositionRange rest{stored.positions.end, std::numeric_limits<std::uint64_t>::max()};
    for (Stretch& stretch : run.stretches) {
      narrow(stretch, {&rest, 1});
    }
    notes_.data_indexes[keys].rows_counted += stored.positions.end - stored.positions.first;
    return true;
  }

  void add_units(Run& run) {
    for (Stretch& stretch : run.stretches) {
      if (!stretch.is_dropped) {
        stretch.unit.counting = request_.counting;
        plan_.units.push_back(std::move(stretch.unit));
      }
    }
  }

  StoredTable& table_;
  ScanRequest request_;
  Tier tier_;
  Predicate wanted_;
  std::vector<IndexKeys> indexes_;
  /// The partition that is being planned, and what is left of the request within it.
  const PartitionValues* partition_ = nullptr;
  Predicate filter_;
  Predicate hint_;
  ScanPlan plan_;
  PlanNotes notes_;
};

} // namespace

ScanPlan plan_table(StoredTable& table, const ScanRequest& request, Tier tier) {
  Planner planner(table, request, tier);
  for (const PartitionValues* partition : table.partitions(planner.wanted())) {
    planner.add_partition(*partition);
  }
  return planner.finish();
}

ScanPlan plan_partition(StoredTable& table, const PartitionValues& partition,
                        const ScanRequest& request, Tier tier) {
  Planner planner(table, request, tier);
  planner.add_partition(partition);
  return planner.finish();
}

} // namespace tailrace::query
