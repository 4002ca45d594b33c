#pragma once

// What is kept up to date during ingestion, in the same commit as the rows: the partition index
// and its kin. listeners/import_states.cpp says which a table has, and runs them.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tailrace/storage/intraday/block_builder.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::index {

/// One block of a location's rows, new or stored.
struct Rows {
  std::size_t count = 0;
  std::uint64_t first_row = 0;
  /// As `storage::Block::column`. The views last until `ImportState::add` returns.
  std::function<storage::MappedColumn(const schema::Column&)> column;
};

/// The block must outlive the result.
inline Rows rows_of(const storage::Block& block) {
  return {block.rows(), block.first_row(),
          [&block](const schema::Column& column) { return block.column(column); }};
}

/// Some columns of some rows, side by side.
struct KeyColumns {
  KeyColumns(const Rows& rows, const std::vector<schema::Column>& keys) {
    for (const schema::Column& key : keys) {
      views.push_back(owners.emplace_back(rows.column(key)).view);
    }
  }

  std::vector<storage::MappedColumn> owners;
  std::vector<binlog::ColumnView> views;
};

/// A definition such as `partition-index 3 5`. Ids survive renames, and widening keeps keys apart.
inline std::string definition_with_keys(std::string kind, const std::vector<schema::Column>& keys) {
  for (const schema::Column& key : keys) {
    kind += " " + std::to_string(key.id);
  }
  return kind;
}

/// A state's blocks, if they account for every row that the location has had.
inline std::optional<std::vector<storage::Block>>
read_whole_derived(const io::Root& root, const binlog::Location& location,
                   const storage::LocationState& state, std::string_view definition) {
  const storage::Derived* derived = state.find_derived(definition);
  if (derived == nullptr || derived->first_row > 0 || derived->end_row != state.end_row) {
    return std::nullopt;
  }
  return storage::read_blocks(root, location, derived->extents);
}

/// Where an ImportState writes its storage::Derived blocks.
class DerivedOutput {
public:
  /// Appends the builder's rows, and leaves it empty. Blocks may later be joined, in order.
  virtual void append(storage::BlockBuilder& rows) = 0;
  /// What it has written so far.
  virtual std::vector<storage::Block> written() = 0;
  /// Forgets everything written so far, so that what follows replaces it.
  virtual void clear() = 0;
  /// The location's stored blocks, from the one that holds row `first_row` or follows it.
  virtual std::vector<storage::Block> stored_rows(std::uint64_t first_row) = 0;

protected:
  ~DerivedOutput() = default;
};

/// Serves one location, on one thread at a time. After a failure it is dropped.
class ImportState {
public:
  virtual ~ImportState() = default;

  /// Names what it computes, by column id. Blocks with another definition are not its own, and
  /// then it is given all the location's rows again.
  virtual std::string definition() const = 0;
  /// Called once, first, with what it had written. That covers the rows below `end_row`.
  virtual void restore(const std::vector<storage::Block>& written, std::uint64_t end_row) = 0;
  /// Sees each further row once, in row order.
  virtual void add(const Rows& rows, DerivedOutput& output) = 0;
};

} // namespace tailrace::index
