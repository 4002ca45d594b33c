#include "tailrace/storage/intraday/location_writer.hpp"

namespace tailrace::storage {
namespace {

// A trickle of rows must show at once, and a day of it must not be millions of tiny blocks. So a
// small batch goes to the tail file, whose blocks are folded into one when they are many, and move
// to a segment when they are large. A large batch goes straight to a segment and is written once.
constexpr std::uint64_t large_block_rows = 16384;
constexpr std::uint64_t large_block_bytes = 1 << 20;
constexpr std::uint32_t max_tail_blocks = 256;
constexpr std::uint64_t max_tail_bytes = 2 << 20;
/// Purge frees space a segment at a time.
constexpr std::uint64_t full_segment_bytes = 512 << 20;
/// The state lists them all, and is quickest to publish while it fits in a page.
constexpr std::size_t many_segments = 32;

bool is_large_tail(const Extent& tail) {
  return tail.rows >= large_block_rows || tail.size_bytes >= max_tail_bytes;
}

} // namespace

LocationWriter::LocationWriter(LocationStore& store, LocationState state)
    : store_(&store), state_(std::move(state)), first_own_file_(store.prepare_for_writing()) {
  state_.next_file = first_own_file_;
}

void LocationWriter::append_rows(BlockBuilder& rows, const std::vector<schema::Column>& columns) {
  Extent& tail = state_.tail;
  const bool is_large = rows.rows() >= large_block_rows || rows.size_bytes() >= large_block_bytes;
  if (tail.file != 0 && (is_large || is_tail_full() || !owns(tail))) {
    BlockBuilder folded(columns);
    fold_tail(folded, is_large);
  }
  const std::uint64_t first_row = std::exchange(state_.end_row, state_.end_row + rows.rows());
  if (is_large) {
    append_to(state_.segments, rows, first_row);
    return;
  }
  if (tail.file == 0) {
    tail = start_file(first_row);
  }
  append_to(tail, rows);
}

bool LocationWriter::is_tail_full() const {
  return is_large_tail(state_.tail) || state_.tail.blocks >= max_tail_blocks;
}

void LocationWriter::fold_tail(BlockBuilder& empty, bool must_end) {
  Extent& tail = state_.tail;
  if (must_end || is_large_tail(tail)) {
    fold({std::exchange(tail, {})}, empty, state_.segments);
    return;
  }
  std::vector<Extent> folded;
  fold({tail}, empty, folded);
  TAILRACE_ASSERT(folded.size() == 1);
  tail = folded.front();
}

std::uint64_t LocationWriter::end_segment() {
  if (state_.segments.empty()) {
    return 0;
  }
  const Extent& last = state_.segments.back();
  if (state_.segments.size() >= many_segments) {
    return last.first_row;
  }
  ended_segment_ = last.file;
  return last.first_row + last.rows;
}

Derived& LocationWriter::derived(const std::string& definition) {
  const auto found = std::ranges::find(state_.derived, definition, &Derived::definition);
  return found != state_.derived.end() ? *found : state_.derived.emplace_back(definition);
}

void LocationWriter::append_derived(const std::string& definition, BlockBuilder& rows) {
  std::vector<Extent>& extents = derived(definition).extents;
  std::uint64_t total_rows = 0;
  std::uint64_t total_blocks = 0;
  for (const Extent& extent : extents) {
    total_rows += extent.rows;
    total_blocks += extent.blocks;
  }
  // Folding costs all the rows, so the more there are, the more small blocks it waits for.
  constexpr std::size_t max_extents = 8;
  if (total_blocks > 32 + (total_rows / 1024) || extents.size() > max_extents) {
    BlockBuilder folded(rows.columns());
    fold(std::exchange(extents, {}), folded, extents);
  }
  append_to(extents, rows, total_rows);
}

void LocationWriter::drop_rows(std::uint64_t end_row) {
  state_.first_row = std::clamp(end_row, state_.first_row, state_.end_row);
  const auto is_dropped = [&](const Extent& extent) {
    return extent.first_row + extent.rows <= state_.first_row;
  };
  std::erase_if(state_.segments, is_dropped);
  if (is_dropped(state_.tail)) {
    state_.tail = {};
  }
}

Extent LocationWriter::start_file(std::uint64_t first_row) {
  return {.file = state_.next_file++, .first_row = first_row};
}

void LocationWriter::append_to(Extent& extent, BlockBuilder& rows) {
  const auto file =
      store_->root().fs().open(extent_path(store_->directory(), extent),
                               extent.blocks == 0 ? io::OpenMode::create_new : io::OpenMode::write);
  extent.size_bytes += rows.write_to(*file, extent.size_bytes, extent.first_row + extent.rows);
  extent.rows += rows.rows();
  ++extent.blocks;
  rows.clear();
}

void LocationWriter::append_to(std::vector<Extent>& extents, BlockBuilder& rows,
                               std::uint64_t first_row) {
  if (extents.empty() || !owns(extents.back()) || extents.back().file == ended_segment_ ||
      extents.back().size_bytes >= full_segment_bytes) {
    extents.push_back(start_file(first_row));
  }
  TAILRACE_ASSERT(extents.back().first_row + extents.back().rows == first_row);
  append_to(extents.back(), rows);
}

void LocationWriter::fold(const std::vector<Extent>& extents, BlockBuilder& folded,
                          std::vector<Extent>& target) {
  std::uint64_t end_row = extents.front().first_row;
  for (const Block& block : read_blocks(store_->root(), store_->location(), extents)) {
    if (!folded.has_room_for(block.rows())) {
      append_to(target, folded, end_row - folded.rows());
    }
    folded.append(block);
    end_row += block.rows();
  }
  append_to(target, folded, end_row - folded.rows());
}

} // namespace tailrace::storage
