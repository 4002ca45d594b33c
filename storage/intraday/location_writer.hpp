#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/storage/intraday/block_builder.hpp"
#include "tailrace/storage/intraday/location_store.hpp"

namespace tailrace::storage {

/// Adds blocks to a location. Nobody sees them until `publish`.
///
/// It appends only to files that it created, so it never changes a byte that was published. To
/// undo, or after any failure, drop it and make another. It holds no descriptor between calls.
/// Use it from one thread at a time.
class LocationWriter {
public:
  /// Goes on from `state`: the published one, or the start of a rebuild.
  LocationWriter(LocationStore& store, LocationState state);

  const LocationStore& store() const { return *store_; }
  /// The next commit. The caller keeps its ledger and replacements.
  LocationState& state() { return state_; }

  /// Appends the builder's rows, and leaves it empty. `columns` are the newest schema's.
  void append_rows(BlockBuilder& rows, const std::vector<schema::Column>& columns);

  /// Whether the next rows would have to wait for `fold_tail`.
  bool is_tail_full() const;
  /// Writes the tail's blocks again as one, through a builder with the newest schema's columns.
  /// They go to a segment when they are large, or must.
  void fold_tail(BlockBuilder& empty, bool must_end = false);

  /// Makes the next large block start a file, unless the location has many already. Returns the
  /// row below which no segment grows any more.
  std::uint64_t end_segment();

  /// The entry for a definition, added if it is missing. Valid until the next one is added.
  Derived& derived(const std::string& definition);
  /// Appends the builder's rows to derived blocks, and leaves it empty.
  void append_derived(const std::string& definition, BlockBuilder& rows);

  /// Forgets the rows numbered below `end_row`, and the files that hold no others.
  void drop_rows(std::uint64_t end_row);

  void publish() { store_->publish(state_); }

private:
  bool owns(const Extent& extent) const { return extent.file >= first_own_file_; }
  Extent start_file(std::uint64_t first_row);
  void append_to(Extent& extent, BlockBuilder& rows);
  void append_to(std::vector<Extent>& extents, BlockBuilder& rows, std::uint64_t first_row);
  /// Writes the rows of `extents` again, in as few blocks as they fit, at the end of `target`.
  void fold(const std::vector<Extent>& extents, BlockBuilder& folded, std::vector<Extent>& target);

  LocationStore* store_;
  LocationState state_;
  std::uint64_t first_own_file_;
  std::uint64_t ended_segment_ = 0;
};

} // namespace tailrace::storage
