#include "tailrace/storage/intraday/location_state.hpp"

#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/io/record_fields.hpp"

namespace tailrace::storage {
namespace {

constexpr io::RecordKind state_kind{"TRSTATE\n", 1};

} // namespace

// These are found by argument-dependent lookup, so they cannot be in the unnamed namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
static auto fields_of(Extent& it) {
  return std::tie(it.file, it.size_bytes, it.first_row, it.rows, it.blocks);
}
static auto fields_of(Derived& it) {
  return std::tie(it.definition, it.extents, it.first_row, it.end_row);
}
static auto fields_of(LedgerEntry& it) {
  return std::tie(it.log, it.from, it.to, it.first_row, it.schema_version, it.last_frame_offset,
                  it.last_frame_checksum, it.is_skipped, it.is_final, it.voided_bytes, it.tag);
}
static auto fields_of(LocationState& it) {
  return std::tie(it.generation, it.end_row, it.first_row, it.updated_nanos, it.next_file,
                  it.segments, it.tail, it.derived, it.ledger, it.replacements);
}
// NOLINTEND(misc-use-anonymous-namespace)

std::vector<Extent> LocationState::row_extents() const {
  std::vector<Extent> extents = segments;
  if (tail.file != 0) {
    extents.push_back(tail);
  }
  return extents;
}

std::vector<Extent> LocationState::all_extents() const {
  std::vector<Extent> extents = row_extents();
  for (const Derived& each : derived) {
    extents.append_range(each.extents);
  }
  return extents;
}

const Derived* LocationState::find_derived(std::string_view definition) const {
  const auto found = std::ranges::find(derived, definition, &Derived::definition);
  return found != derived.end() ? &*found : nullptr;
}

std::string encode_state(const LocationState& state) {
  return io::encode_record(state_kind, state);
}

LocationState decode_state(std::string_view bytes, const io::Path& path) {
  return io::decode_record<LocationState>(state_kind, bytes, path);
}

} // namespace tailrace::storage
