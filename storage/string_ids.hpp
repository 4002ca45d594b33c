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
  struct Slot {
    /// Seven bytes of the string, or of a long one's hash, under a byte that says which.
    std::uint64_t word;
    /// The eighth byte.
    std::uint32_t rest;
    std::uint32_t id;
  };

  explicit StringIds(binlog::Type type = {binlog::Scalar::bytes}) : entries_(type) { clear(); }

  std::size_t size() const { return entries_.rows(); }
  std::size_t size_bytes() const { return entries_.size_bytes(); }
  /// The strings by number, valid until the next change.
  binlog::ColumnView entries() { return entries_.view(); }

  /// Keeps room for as many strings as it had.
  void clear();

  std::uint32_t id_of(std::string_view text);

  /// Writes the number of each row of a text column that is not dictionary-coded; 0 for a null.
  /// `Id` is `std::uint16_t` or `std::uint32_t`, and must hold every number.
  template <class Id> void ids_of(const binlog::ColumnView& column, Id* ids);

private:
  void set_slots(std::size_t count);
  void grow();

  binlog::ColumnBuffer entries_;
  std::vector<Slot> slots_;
  unsigned shift_ = 0;
};

} // namespace tailrace::storage
