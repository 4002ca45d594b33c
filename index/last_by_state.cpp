#include "tailrace/index/last_by_state.hpp"

#include <numeric>

#include "tailrace/index/data_index.hpp"
#include "tailrace/index/latest_rows.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;

std::string last_by_definition(const schema::Table& table, const std::vector<std::size_t>& keys) {
  const schema::ColumnId time = table.time_column ? table.columns[*table.time_column].id : 0;
  return definition_with_keys("last-by time " + std::to_string(time) + " keys",
                              key_columns(table, keys));
}

/// Appends the winners of each new block, and thins the copies out when they have grown threefold.
/// So it holds no row in memory, and is never behind.
class LastByState final : public ImportState {
public:
  LastByState(const schema::Table& table, const std::vector<std::size_t>& keys)
      : definition_(last_by_definition(table, keys)), keys_(key_columns(table, keys)),
        columns_(table.columns), time_(table.time_column) {
    columns_.push_back(copied_seq_column());
  }

  std::string definition() const override { return definition_; }

  void restore(const std::vector<storage::Block>& written, std::uint64_t /*end_row*/) override {
    for (const storage::Block& block : written) {
      copies_ += block.rows();
    }
  }

  void add(const Rows& rows, DerivedOutput& output) override {
    constexpr std::size_t min_copies_to_thin = 1024;
    std::vector<std::uint64_t> seqs(rows.count);
    std::ranges::iota(seqs, rows.first_row);
    const ColumnView seq_view{.rows = seqs.size(),
                              .values = reinterpret_cast<const char*>(seqs.data())};
    std::vector<Rows> parts{{rows.count, rows.first_row, [&](const schema::Column& column) {
                               return column.id == copied_seq_column().id
                                          ? storage::MappedColumn{seq_view, nullptr}
                                          : rows.column(column);
                             }}};
    std::vector<storage::Block> earlier;
    const bool thins = copies_ > std::max(min_copies_to_thin, 3 * copies_when_thinned_);
    if (thins) {
      earlier = output.written();
      std::ranges::transform(earlier, std::back_inserter(parts), rows_of);
      output.clear();
      copies_ = 0;
    }
    copies_ += copy_winners(parts, output);
    copies_when_thinned_ = thins ? copies_ : copies_when_thinned_;
  }

private:
  std::vector<RowRef> find_winners(const std::vector<Rows>& parts) const {
    LatestRows latest(types_of(keys_), 2);
    for (std::uint32_t part = 0; part < parts.size(); ++part) {
      const KeyColumns keys(parts[part], keys_);
      const storage::MappedColumn seqs = parts[part].column(copied_seq_column());
      const std::vector<std::uint32_t> all = all_rows(parts[part].count);
      RowsToRank rows{
          .part = part,
          .keys = keys.views,
          .rows = all,
          .orders = {reinterpret_cast<const std::uint64_t*>(seqs.view.values), all.size()}};
      latest.number(rows);
      latest.offer(0, rows);
      if (time_) {
        const storage::MappedColumn times = parts[part].column(columns_[*time_]);
        rows.times = &times.view;
        latest.offer(1, rows);
      }
    }
    std::vector<RowRef> winners = latest.winners(0);
    const std::vector<RowRef> by_time = latest.winners(1);
    for (std::size_t key = 0; key < by_time.size() && time_; ++key) {
      if (by_time[key].part != winners[key].part || by_time[key].row != winners[key].row) {
        winners.push_back(by_time[key]);
      }
    }
    return winners;
  }

  /// Returns how many there were.
  std::size_t copy_winners(const std::vector<Rows>& parts, DerivedOutput& output) const {
    const std::vector<RowRef> winners = find_winners(parts);
    std::vector<KeyColumns> sources;
    sources.reserve(parts.size());
    for (const Rows& part : parts) {
      sources.emplace_back(part, columns_);
    }
    // Small steps, so that a block of long strings is closed in time.
    constexpr std::size_t step_rows = 2048;
    storage::BlockBuilder block(columns_);
    std::vector<ColumnView> views(parts.size());
    for (std::size_t first = 0; first < winners.size(); first += step_rows) {
      const auto some =
          std::span(winners).subspan(first, std::min(step_rows, winners.size() - first));
      if (!block.has_room_for(some.size())) {
        output.append(block);
      }
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        std::ranges::transform(sources, views.begin(),
                               [&](const KeyColumns& it) { return it.views[column]; });
        block.append(column, gather_rows(columns_[column].type, views, some).view());
      }
      block.end_batch(some.size());
    }
    output.append(block);
    return winners.size();
  }

  std::string definition_;
  std::vector<schema::Column> keys_;
  std::vector<schema::Column> columns_;
  std::optional<std::size_t> time_;
  std::size_t copies_ = 0;
  std::size_t copies_when_thinned_ = 0;
};

} // namespace

const schema::Column& copied_seq_column() {
  static const schema::Column column{.id = row_count_column().id, .name = "_seq"};
  return column;
}

std::unique_ptr<ImportState> make_last_by_state(const schema::Table& table,
                                                const std::vector<std::size_t>& keys) {
  return std::make_unique<LastByState>(table, keys);
}

std::optional<std::vector<storage::Block>>
stored_last_by_rows(const io::Root& root, const binlog::Location& location,
                    const storage::LocationState& state, const schema::Table& table,
                    const std::vector<std::size_t>& keys) {
  return read_whole_derived(root, location, state, last_by_definition(table, keys));
}

} // namespace tailrace::index
