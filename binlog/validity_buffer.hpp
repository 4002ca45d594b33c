#pragma once

#include <cstddef>
#include <cstdint>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/io/bytes.hpp"

namespace tailrace::binlog {

/// The validity bits of a growing column. It costs nothing until a row is null.
class ValidityBuffer {
public:
  bool has_nulls() const { return !bits_.empty(); }
  void clear() { bits_.clear(); }

  void set_null(std::size_t row) {
    cover(row + 1);
    bits_.as<std::uint8_t>()[row / 8] &= static_cast<std::uint8_t>(~(1U << (row % 8)));
  }

  /// Takes over the nulls of `column`, whose first row becomes row `first`.
  void set_nulls(std::size_t first, const ColumnView& column) {
    if (column.validity == nullptr) {
      return;
    }
    const std::size_t shift = column.validity_offset % 8;
    const std::string_view source(reinterpret_cast<const char*>(column.validity) +
                                      (column.validity_offset / 8),
                                  (shift + column.rows + 7) / 8);
    // Seven bytes at a time leave room in a word to shift them.
    for (std::size_t row = 0; row < column.rows; row += 56) {
      const std::size_t count = std::min<std::size_t>(56, column.rows - row);
      const std::uint64_t valid = io::load_short(source.substr(row / 8)) >> shift;
      if (const std::uint64_t nulls = ~valid & ((std::uint64_t{1} << count) - 1); nulls != 0) {
        cover(first + column.rows + 64);
        char* target = bits_.data() + ((first + row) / 8);
        io::store(target, io::load<std::uint64_t>(target) & ~(nulls << (first % 8)));
      }
    }
  }

  /// Bits for `rows` rows in whole 64-bit words, or null when none is null.
  const std::uint8_t* bits(std::size_t rows) {
    if (!has_nulls()) {
      return nullptr;
    }
    cover(rows);
    return bits_.as<std::uint8_t>();
  }

private:
  void cover(std::size_t rows) {
    if (const std::size_t size = (rows + 63) / 64 * 8; size > bits_.size()) {
      bits_.fill(size - bits_.size(), 0xFF);
    }
  }

  io::ByteBuffer bits_;
};

} // namespace tailrace::binlog
