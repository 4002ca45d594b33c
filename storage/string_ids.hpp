#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/io/checksum.hpp"

namespace tailrace::storage {

/// Numbers distinct byte strings from 0, in order of first appearance, comparing them exactly.
/// A string of up to eight bytes is found with one multiplication and no look at the stored bytes.
class StringIds {
public:
  explicit StringIds(binlog::Type type = {binlog::Scalar::bytes}) : entries_(type) { clear(); }

  std::size_t size() const { return entries_.rows(); }
  std::size_t size_bytes() const { return entries_.size_bytes(); }
  /// The strings by number, valid until the next change.
  binlog::ColumnView entries() { return entries_view_ = entries_.view(); }

  /// Keeps room for as many strings as it had.
  void clear();

  std::uint32_t id_of(std::string_view text) {
    std::uint64_t word = 0;
    if (text.size() > sizeof word) {
      word = io::checksum(text);
    } else {
      io::copy_bytes(reinterpret_cast<char*>(&word), text);
    }
    return find(text, word);
  }

  /// Writes the number of each row of a text column that is not dictionary-coded; 0 for a null.
  /// `Id` is `std::uint16_t` or `std::uint32_t`, and must hold every number.
  template <class Id> void ids_of(const binlog::ColumnView& column, Id* ids);

private:
  struct Slot {
    /// A short string's bytes, or a long one's hash.
    std::uint64_t word = 0;
    std::uint32_t size = empty;
    std::uint32_t id = 0;
  };
  static constexpr std::uint32_t empty = ~std::uint32_t{0};

  std::size_t home_of(std::uint64_t word) const {
    return ((word ^ (word >> 29U)) * 0x9E3779B97F4A7C15U) >> shift_;
  }

  std::uint32_t find(std::string_view text, std::uint64_t word) {
    const Slot& slot = slots_[home_of(word)];
    const bool is_found = slot.word == word && slot.size == text.size() && text.size() <= 8;
    return is_found ? slot.id : probe(text, word);
  }

  std::uint32_t probe(std::string_view text, std::uint64_t word);
  void set_slots(std::size_t count);

  binlog::ColumnBuffer entries_;
  binlog::ColumnView entries_view_;
  std::vector<Slot> slots_;
  unsigned shift_ = 0;
};

} // namespace tailrace::storage
