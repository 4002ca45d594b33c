#include "tailrace/listeners/import_states.hpp"

#include "tailrace/index/last_by_state.hpp"
#include "tailrace/index/live_index.hpp"
#include "tailrace/index/partition_index.hpp"

namespace tailrace::listeners {
namespace {

using States = std::vector<std::unique_ptr<index::ImportState>>;

/// A row counter needs nothing here: every commit carries the location's row count.
States states_of(const schema::Table& table) {
  States states;
  if (const auto keys = index::partition_index_keys(table); !keys.empty()) {
    states.push_back(index::make_partition_index(keys));
  }
  for (const index::IndexKeys& keys : table.data_indexes) {
    states.push_back(index::make_live_index(index::key_columns(table, keys)));
  }
  for (const schema::ImportState& state : table.import_states) {
    if (state.kind == schema::ImportStateKind::last_by) {
      states.push_back(index::make_last_by_state(table, state.keys));
    }
  }
  return states;
}

class Output final : public index::DerivedOutput {
public:
  Output(storage::LocationWriter& writer, std::string definition)
      : writer_(&writer), definition_(std::move(definition)) {}

  storage::Derived& derived() { return writer_->derived(definition_); }
  void append(storage::BlockBuilder& rows) override { writer_->append_derived(definition_, rows); }
  std::vector<storage::Block> written() override {
    return storage::read_blocks(writer_->store().root(), writer_->store().location(),
                                derived().extents);
  }
  void clear() override { derived().extents.clear(); }
  std::vector<storage::Block> stored_rows(std::uint64_t first_row) override {
    std::vector<storage::Extent> extents = writer_->state().row_extents();
    std::erase_if(extents,
                  [&](auto& extent) { return extent.first_row + extent.rows <= first_row; });
    auto blocks =
        storage::read_blocks(writer_->store().root(), writer_->store().location(), extents);
    std::erase_if(blocks,
                  [&](auto& block) { return block.first_row() + block.rows() <= first_row; });
    return blocks;
  }

private:
  storage::LocationWriter* writer_;
  std::string definition_;
};

} // namespace

bool ImportStates::are_current(const schema::Table& table, const storage::LocationState& state) {
  const States states = states_of(table);
  return states.size() == state.derived.size() &&
         std::ranges::all_of(states, [&](const auto& each) {
           return state.find_derived(each->definition()) != nullptr;
         });
}

void ImportStates::forget_purged(storage::LocationState& state) {
  std::erase_if(state.derived, index::is_live_index);
}

ImportStates::ImportStates(const schema::Table& table, storage::LocationWriter& writer)
    : writer_(&writer), states_(states_of(table)) {
  storage::LocationState& stored = writer.state();
  std::erase_if(stored.derived, [&](const storage::Derived& derived) {
    return !std::ranges::contains(states_, derived.definition, &index::ImportState::definition);
  });
  const auto blocks_of = [&](const std::vector<storage::Extent>& extents) {
    return storage::read_blocks(writer.store().root(), writer.store().location(), extents);
  };
  for (const auto& state : states_) {
    if (const storage::Derived* derived = stored.find_derived(state->definition())) {
      state->restore(blocks_of(derived->extents), derived->end_row);
      continue;
    }
    state->restore({}, 0);
    const std::vector<storage::Block> blocks = blocks_of(stored.row_extents());
    writer.derived(state->definition()).first_row =
        blocks.empty() ? stored.end_row : blocks.front().first_row();
    for (const storage::Block& block : blocks) {
      add(*state, index::rows_of(block));
    }
    writer.derived(state->definition()).end_row = stored.end_row;
  }
}

void ImportStates::add(storage::BlockBuilder& rows) {
  const auto column = [&](const schema::Column& wanted) { return rows.column(wanted); };
  for (const auto& state : states_) {
    add(*state, {rows.rows(), writer_->state().end_row, column});
  }
}

void ImportStates::add(index::ImportState& state, const index::Rows& rows) {
  Output output(*writer_, state.definition());
  state.add(rows, output);
  output.derived().end_row = rows.first_row + rows.count;
}

} // namespace tailrace::listeners
