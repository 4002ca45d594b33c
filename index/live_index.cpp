#include "tailrace/index/live_index.hpp"

#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::index {
namespace {

constexpr std::string_view kind = "data-index";
/// A lookup checks one whole block of each run, and the header of every block.
constexpr std::size_t block_entries = 16384;

/// Where an entry's run ends. Its bounds tell how far the index has come.
const schema::Column& run_end_column() {
  static const schema::Column column{.id = range_count_column().id + 1, .name = "_run_end"};
  return column;
}

std::string definition_of(const std::vector<schema::Column>& keys) {
  return definition_with_keys(std::string(kind), keys);
}

std::uint64_t end_of(const std::vector<storage::Block>& entries) {
  return entries.empty() ? 0 : entries.back().bounds(run_end_column()).max;
}

/// Holds nothing between runs: it reads a run's earlier rows back from the store.
class LiveIndexState final : public ImportState {
public:
  explicit LiveIndexState(std::vector<schema::Column> keys) : keys_(std::move(keys)) {}

  std::string definition() const override { return definition_of(keys_); }

  void restore(const std::vector<storage::Block>& written, std::uint64_t /*end_row*/) override {
    if (!written.empty()) {
      indexed_end_ = end_of(written);
    }
    is_at_start_ = written.empty();
  }

  void add(const Rows& rows, DerivedOutput& output) override {
    if (std::exchange(is_at_start_, false)) {
      const std::vector<storage::Block> stored = output.stored_rows(0);
      indexed_end_ = stored.empty() ? rows.first_row : stored.front().first_row();
    }
    const std::uint64_t end = rows.first_row + rows.count;
    if (end - indexed_end_ < live_run_rows) {
      return;
    }
    IndexBuilder builder(keys_);
    for (const storage::Block& block : output.stored_rows(indexed_end_)) {
      take(builder, rows_of(block), rows.first_row);
    }
    take(builder, rows, end);
    write(builder, end, output);
    indexed_end_ = end;
  }

private:
  /// Takes those of the rows that are not indexed yet, and numbered below `end`.
  void take(IndexBuilder& builder, const Rows& rows, std::uint64_t end) const {
    const std::uint64_t first = std::max(rows.first_row, indexed_end_);
    end = std::min(end, rows.first_row + rows.count);
    if (first < end) {
      KeyColumns keys(rows, keys_);
      for (binlog::ColumnView& key : keys.views) {
        key = key.slice(first - rows.first_row, end - first);
      }
      builder.add(keys.views, first);
    }
  }

  void write(IndexBuilder& builder, std::uint64_t end, DerivedOutput& output) const {
    std::vector<schema::Column> columns = entry_columns(keys_);
    columns.push_back(run_end_column());
    storage::BlockBuilder block(columns);
    builder.finish(block_entries, [&](IndexBuilder::Entries entries) {
      const std::vector<std::uint64_t> ends(entries.front().rows, end);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        block.append(i, entries[i]);
      }
      block.append(entries.size(),
                   {.rows = ends.size(), .values = reinterpret_cast<const char*>(ends.data())});
      block.end_batch(ends.size());
      output.append(block);
    });
  }

  std::vector<schema::Column> keys_;
  bool is_at_start_ = true;
  std::uint64_t indexed_end_ = 0;
};

} // namespace

std::unique_ptr<ImportState> make_live_index(std::vector<schema::Column> keys) {
  return std::make_unique<LiveIndexState>(std::move(keys));
}

bool is_live_index(const storage::Derived& derived) { return derived.definition.starts_with(kind); }

LiveIndex read_live_index(const io::Root& root, const binlog::Location& location,
                          const storage::LocationState& state,
                          const std::vector<schema::Column>& keys) {
  const storage::Derived* derived = state.find_derived(definition_of(keys));
  if (derived == nullptr || derived->extents.empty()) {
    return {};
  }
  std::vector<storage::Block> entries = storage::read_blocks(root, location, derived->extents);
  const PositionRange rows{derived->first_row, end_of(entries)};
  return {std::move(entries), rows};
}

} // namespace tailrace::index
