#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/io/checksum.hpp"

namespace tailrace::binlog {

inline std::size_t code_bytes_for(std::size_t entries) { return entries <= 256 ? 1 : 2; }

/// Numbers distinct byte strings from 0, in order of first appearance, comparing them exactly.
/// A string of up to eight bytes is found with one multiplication and no look at the stored bytes.
class StringIds {
public:
  explicit StringIds(Type type = {Scalar::bytes}) : entries_(type) { clear(); }

  std::size_t size() const { return entries_.rows(); }
  std::size_t size_bytes() const { return entries_.size_bytes(); }
  /// The strings by number, valid until the next change.
  ColumnView entries() { return entries_.view(); }

  /// Keeps room for as many strings as it had.
  void clear() {
    make_room();
    entries_.clear();
  }

  std::uint32_t id_of(std::string_view text) {
    const bool is_long = text.size() > 8;
    const std::uint64_t bytes = is_long ? io::checksum(text) : io::load_short(text);
    const std::uint64_t word = (bytes % tag_unit) | ((is_long ? long_tag : text.size()) * tag_unit);
    const auto rest = static_cast<std::uint32_t>(bytes / tag_unit);
    std::size_t index = home_of(word, shift_);
    for (; slots_[index].word != empty_word; index = (index + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[index];
      if (slot.word == word && slot.rest == rest &&
          (!is_long || entries().entry(slot.id) == text)) {
        return slot.id;
      }
    }
    const auto id = static_cast<std::uint32_t>(size());
    entries_.push(text);
    slots_[index] = {word, rest, id};
    if (slots_wanted() > slots_.size()) {
      grow();
    }
    return id;
  }

  /// Writes the number of each row of a text column that is not dictionary-coded; 0 for a null.
  /// `Id` must hold every number.
  template <class Id> void ids_of(const ColumnView& column, Id* ids) {
    // These rows can be loaded as a whole word without passing the end of the text.
    std::size_t inner_rows = column.rows;
    while (inner_rows > 0 && column.offsets[column.rows] - column.offsets[inner_rows - 1] < 8) {
      --inner_rows;
    }
    std::string_view previous;
    std::uint32_t previous_id = 0;
    const auto look_up = [&](std::size_t row) {
      if (const std::string_view text = column.entry(row); text.size() <= 8 || text != previous) {
        previous = text;
        previous_id = id_of(text);
      }
      ids[row] = static_cast<Id>(previous_id);
    };
    for (std::size_t first = 0; first < inner_rows; first += step_rows) {
      const ColumnView step = column.slice(first, std::min(step_rows, inner_rows - first));
      std::array<std::uint8_t, step_rows> is_missed{};
      look_at_homes(step, ids + first, is_missed.data());
      for (std::size_t row = 0; row < step.rows; row += 64) {
        for (std::uint64_t bits = gather_flags(&is_missed[row]); bits != 0; bits &= bits - 1) {
          look_up(first + row + static_cast<std::size_t>(__builtin_ctzll(bits)));
        }
      }
    }
    for (std::size_t row = inner_rows; row < column.rows; ++row) {
      column.is_null(row) ? void(ids[row] = 0) : look_up(row);
    }
  }

private:
  struct Slot {
    /// Seven bytes of the string, or of a long one's hash, under a byte that says which.
    std::uint64_t word;
    /// The eighth byte.
    std::uint32_t rest;
    std::uint32_t id;
  };

  // A word's top byte is the size of a string of up to eight bytes, or one of these.
  static constexpr std::uint64_t tag_unit = std::uint64_t{1} << 56U;
  static constexpr std::uint64_t long_tag = 9;
  static constexpr std::uint64_t absent_word = 10 * tag_unit;
  static constexpr std::uint64_t empty_word = 11 * tag_unit;

  /// Few enough that a new string is in the table before most of its rows look for it.
  static constexpr std::size_t step_rows = 256;

  static std::size_t home_of(std::uint64_t word, unsigned shift) {
    return (word * 0x9E3779B97F4A7C15U) >> shift;
  }

  /// 64 bytes of 0 or 1 as bits.
  static std::uint64_t gather_flags(const std::uint8_t* flags) {
    std::uint64_t bits = 0;
    for (std::size_t first = 0; first < 64; first += 8) {
      bits |= ((io::load<std::uint64_t>(flags + first) * 0x0102'0408'1020'4080U) >> 56U) << first;
    }
    return bits;
  }

  /// A small table is kept sparse, since a collision costs a mispredicted branch; a large one is
  /// kept dense, since memory then matters more.
  std::size_t slots_wanted() const {
    return std::max({size() * 4 / 3, std::min<std::size_t>(size() * 4, 16384),
                     std::clamp<std::size_t>(size() * 32, 64, 1024)});
  }

  void make_room() {
    shift_ = static_cast<unsigned>(__builtin_clzll(slots_wanted() - 1));
    slots_.assign(std::size_t{1} << (64 - shift_), {empty_word, 0, 0});
  }

  [[gnu::noinline]] void grow() {
    const std::vector<Slot> old = std::exchange(slots_, {});
    make_room();
    for (const Slot& slot : old) {
      if (slot.word != empty_word) {
        std::size_t index = home_of(slot.word, shift_);
        while (slots_[index].word != empty_word) {
          index = (index + 1) & (slots_.size() - 1);
        }
        slots_[index] = slot;
      }
    }
  }

  /// Gives each row the id in its home slot, and flags the rows for which that is wrong: new
  /// strings, those of eight bytes or more, and those that collided. They come at random, so it has
  /// no branch. The column is a copy, which the stores cannot alias.
  template <class Id>
  [[gnu::noinline]] void look_at_homes(const ColumnView column, Id* __restrict ids,
                                       std::uint8_t* __restrict is_missed) const {
    struct BySize {
      std::array<std::uint64_t, 9> masks{};
      std::array<std::uint64_t, 9> tags{};
    };
    static constexpr BySize by_size = [] {
      BySize tables;
      for (std::size_t size = 0; size < 8; ++size) {
        tables.masks[size] = (std::uint64_t{1} << (8 * size)) - 1;
        tables.tags[size] = size * tag_unit;
      }
      tables.tags[8] = absent_word;
      return tables;
    }();
    const Slot* slots = slots_.data();
    const unsigned shift = shift_;
    std::array<std::uint8_t, step_rows> sizes;
    for (std::size_t row = 0; row < column.rows; ++row) {
      sizes[row] =
          static_cast<std::uint8_t>(std::min(column.offsets[row + 1] - column.offsets[row], 8U));
    }
#pragma GCC unroll 4
    for (std::size_t row = 0; row < column.rows; ++row) {
      const auto bytes = io::load<std::uint64_t>(column.values + column.offsets[row]);
      const std::uint64_t word = (bytes & by_size.masks[sizes[row]]) | by_size.tags[sizes[row]];
      const Slot& slot = slots[home_of(word, shift)];
      ids[row] = static_cast<Id>(slot.id);
      is_missed[row] = slot.word != word ? 1 : 0;
    }
    if (column.validity != nullptr) {
      std::array<std::int8_t, step_rows> is_value;
      spread_validity(column, is_value.data());
      for (std::size_t row = 0; row < column.rows; ++row) {
        ids[row] &= static_cast<Id>(is_value[row]);
        is_missed[row] &= static_cast<std::uint8_t>(is_value[row]);
      }
    }
  }

  ColumnBuffer entries_;
  std::vector<Slot> slots_;
  unsigned shift_ = 0;
};

} // namespace tailrace::binlog
