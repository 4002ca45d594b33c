#include "tailrace/storage/string_ids.hpp"

#include <array>
#include <bit>

namespace tailrace::storage {
namespace {

constexpr std::size_t min_slots = 64;

/// A small table is kept sparse, since a collision costs a mispredicted branch; a large one is
/// kept dense, since memory then matters more.
std::size_t slots_for(std::size_t strings) {
  return std::bit_ceil(
      std::max({min_slots, strings * 4 / 3, std::min<std::size_t>(strings * 4, 32768)}));
}

} // namespace

void StringIds::clear() {
  set_slots(slots_for(size()));
  entries_.clear();
}

void StringIds::set_slots(std::size_t count) {
  slots_.assign(count, Slot{});
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(count));
}

std::uint32_t StringIds::probe(std::string_view text, std::uint64_t word) {
  std::size_t index = home_of(word);
  for (; slots_[index].size != empty; index = (index + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[index];
    if (slot.word == word && slot.size == text.size() &&
        (text.size() <= sizeof word || entries_view_.entry(slot.id) == text)) {
      return slot.id;
    }
  }
  const auto id = static_cast<std::uint32_t>(size());
  entries_.push(text);
  entries();
  slots_[index] = {word, static_cast<std::uint32_t>(text.size()), id};
  if (const std::size_t wanted = slots_for(size()); wanted > slots_.size()) {
    const std::vector<Slot> old = std::exchange(slots_, {});
    set_slots(wanted);
    for (const Slot& slot : old) {
      if (slot.size != empty) {
        for (index = home_of(slot.word); slots_[index].size != empty;) {
          index = (index + 1) & (wanted - 1);
        }
        slots_[index] = slot;
      }
    }
  }
  return id;
}

template <class Id> void StringIds::ids_of(const binlog::ColumnView& column, Id* ids) {
  static constexpr auto masks = [] {
    std::array<std::uint64_t, 9> low_bytes{};
    for (std::size_t size = 1; size < low_bytes.size(); ++size) {
      low_bytes[size] = ~std::uint64_t{0} >> (64 - (8 * size));
    }
    return low_bytes;
  }();
  const binlog::ColumnView local = column;
  const char* end = local.values + local.offsets[local.rows];
  std::string_view previous;
  std::uint32_t previous_id = 0;
  for (std::size_t row = 0; row < local.rows; ++row) {
    const std::string_view text = local.entry(row);
    if (local.is_null(row)) {
      ids[row] = 0;
    } else if (text.size() <= 8 && end - text.data() >= 8) {
      ids[row] =
          static_cast<Id>(find(text, io::load<std::uint64_t>(text.data()) & masks[text.size()]));
    } else {
      if (previous.empty() || text != previous) {
        previous = text;
        previous_id = id_of(text);
      }
      ids[row] = static_cast<Id>(previous_id);
    }
  }
}

template void StringIds::ids_of(const binlog::ColumnView&, std::uint16_t*);
template void StringIds::ids_of(const binlog::ColumnView&, std::uint32_t*);

} // namespace tailrace::storage
