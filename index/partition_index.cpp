#include "tailrace/index/partition_index.hpp"

#include "tailrace/index/import_state.hpp"
#include "tailrace/index/tuple_set.hpp"

namespace tailrace::index {
namespace {

std::string partition_index_definition(const std::vector<schema::Column>& keys) {
  return definition_with_keys("partition-index", keys);
}

class PartitionIndex final : public ImportState {
public:
  explicit PartitionIndex(std::vector<schema::Column> keys) : keys_(std::move(keys)) {}

  std::string definition() const override { return partition_index_definition(keys_); }

  void restore(const std::vector<storage::Block>& written, std::uint64_t /*end_row*/) override {
    for (const storage::Block& block : written) {
      seen_.add(KeyColumns(rows_of(block), keys_).views);
    }
  }

  void add(const Rows& rows, DerivedOutput& output) override {
    const KeyColumns keys(rows, keys_);
    const std::vector<std::uint32_t> new_rows = seen_.add(keys.views);
    if (new_rows.empty()) {
      return;
    }
    storage::BlockBuilder tuples(keys_);
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      binlog::ColumnBuffer values(keys_[key].type);
      values.gather(keys.views[key], new_rows.data(), new_rows.size());
      tuples.append(key, values.view());
    }
    tuples.end_batch(new_rows.size());
    output.append(tuples);
  }

private:
  std::vector<schema::Column> keys_;
  TupleSet seen_;
};

} // namespace

std::vector<schema::Column> partition_index_keys(const schema::Table& table) {
  std::vector<schema::Column> keys;
  const auto found = std::ranges::find(
      table.import_states, schema::ImportStateKind::partition_index, &schema::ImportState::kind);
  if (found != table.import_states.end()) {
    for (const std::size_t position : found->keys) {
      keys.push_back(table.columns[position]);
    }
  }
  return keys;
}

std::unique_ptr<ImportState> make_partition_index(const std::vector<schema::Column>& keys) {
  return std::make_unique<PartitionIndex>(keys);
}

std::optional<std::vector<storage::Block>>
stored_partition_index(const io::Root& root, const binlog::Location& location,
                       const storage::LocationState& state,
                       const std::vector<schema::Column>& keys) {
  return read_whole_derived(root, location, state, partition_index_definition(keys));
}

std::optional<std::string> check_partition_index(const io::Root& root,
                                                 const binlog::Location& location,
                                                 const storage::LocationState& state,
                                                 const std::vector<schema::Column>& keys) {
  const auto stored =
      keys.empty() ? std::nullopt : stored_partition_index(root, location, state, keys);
  if (!stored) {
    return std::nullopt;
  }
  TupleSet indexed;
  for (const storage::Block& block : *stored) {
    if (indexed.add(KeyColumns(rows_of(block), keys).views).size() != block.rows()) {
      return "the partition index lists a key twice";
    }
  }
  TupleSet present;
  for (const storage::Block& block : storage::read_blocks(root, location, state.row_extents())) {
    const KeyColumns columns(rows_of(block), keys);
    if (const auto missing = indexed.add(columns.views); !missing.empty()) {
      return "the partition index lacks the key of row " +
             std::to_string(block.first_row() + missing.front());
    }
    present.add(columns.views);
  }
  if (state.first_row == 0 && present.size() != indexed.size()) {
    return "the partition index lists a key that no row has";
  }
  return std::nullopt;
}

} // namespace tailrace::index
