#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/io/bytes.hpp"

namespace tailrace::binlog {

/// The validity bits of at least 56 rows from `row`, a multiple of eight, or of all that are left.
inline std::uint64_t validity_word(const ColumnView& column, std::size_t row) {
  const std::size_t shift = column.validity_offset % 8;
  const char* bits = reinterpret_cast<const char*>(column.validity) + (column.validity_offset / 8);
  return io::load_short({bits + (row / 8), (shift + column.rows - row + 7) / 8}) >> shift;
}

/// Turns validity bits into bytes that vector code can mask with: all ones for a value, and zero
/// for a null. It writes up to a multiple of eight.
inline void spread_validity(const ColumnView column, std::int8_t* flags) {
  for (std::size_t row = 0; row < column.rows; row += 8) {
    const std::uint64_t eight = validity_word(column, row) & 0xFF;
    const std::uint64_t own_bits = (eight * 0x0101'0101'0101'0101U) & 0x8040'2010'0804'0201U;
    const std::uint64_t ones = ((own_bits + 0x7F7F'7F7F'7F7F'7F7FU) >> 7U) & 0x0101'0101'0101'0101U;
    io::store(flags + row, ones * 0xFF);
  }
}

/// Calls `take(first, count, flags)` for each stretch of a column that has validity bits, with the
/// flags of `spread_validity`.
template <class Take>
[[gnu::always_inline]] inline void each_flagged_stretch(const ColumnView& column, Take take) {
  std::array<std::int8_t, 512> flags;
  for (std::size_t first = 0, rows = column.rows; first < rows; first += flags.size()) {
    const std::size_t count = std::min(flags.size(), rows - first);
    spread_validity(column.slice(first, count), flags.data());
    take(first, count, flags);
  }
}

/// Calls `take(first, values, nulls)` for each 56 rows of a column that has validity bits, with a
/// bit for each row in one of the two words. Seven bytes leave room in a word to shift them.
template <class Take>
[[gnu::always_inline]] inline void each_validity_word(const ColumnView column, Take take) {
  for (std::size_t first = 0; first < column.rows; first += 56) {
    const auto all = (std::uint64_t{1} << std::min<std::size_t>(56, column.rows - first)) - 1;
    const std::uint64_t bits = validity_word(column, first);
    take(first, bits & all, ~bits & all);
  }
}

/// How many rows are not null.
inline std::size_t count_values(const ColumnView& column) {
  std::size_t count = column.rows;
  if (column.validity != nullptr) {
    each_validity_word(column, [&](std::size_t, std::uint64_t, std::uint64_t nulls) {
      count -= static_cast<std::size_t>(__builtin_popcountll(nulls));
    });
  }
  return count;
}

/// Calls `take(row)` for the rows that are not null, in a column that has validity bits. Unlike a
/// test of each row, it leaves the processor few branches to guess.
template <class Take>
[[gnu::always_inline]] inline void each_valid_row(const ColumnView column, Take take) {
  each_validity_word(column, [&](std::size_t first, std::uint64_t bits, std::uint64_t)
                                 __attribute__((always_inline)) {
                                   for (; bits != 0; bits &= bits - 1) {
                                     take(first + static_cast<std::size_t>(__builtin_ctzll(bits)));
                                   }
                                 });
}

/// With no value, `min` is above `max`.
template <class Key> struct Extremes {
  Key min = std::numeric_limits<Key>::max();
  Key max = std::numeric_limits<Key>::min();
  bool has_nulls = false;

  /// `flag_at` is as `spread_validity` gives it.
  template <class KeyAt, class FlagAt>
  [[gnu::always_inline]] void take(std::size_t rows, KeyAt key_at, FlagAt flag_at) {
    using Limits = std::numeric_limits<Key>;
    Key least = min;
    Key greatest = max;
    Key all = static_cast<Key>(-1);
    for (std::size_t row = 0; row < rows; ++row) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is to fill the mask
      const auto mask = static_cast<Key>(flag_at(row));
      const auto key = static_cast<Key>(key_at(row) & mask);
      least = std::min(least, static_cast<Key>(key | (Limits::max() & ~mask)));
      greatest = std::max(greatest, static_cast<Key>(key | (Limits::min() & ~mask)));
      all = static_cast<Key>(all & mask);
    }
    *this = {least, greatest, has_nulls || all == 0};
  }
};

/// Of the integers `key_at(row)`, for the rows that are not null. It asks for the others too:
/// without branches it can become vector code.
template <class KeyAt>
[[gnu::always_inline]] inline auto extremes_of(const ColumnView& column, KeyAt key_at) {
  Extremes<decltype(key_at(0))> found;
  if (column.validity == nullptr) {
    found.take(column.rows, key_at, [](std::size_t) { return -1; });
  } else {
    each_flagged_stretch(column, [&](std::size_t first, std::size_t count,
                                     const auto& flags) __attribute__((always_inline)) {
      found.take(
          count, [&](std::size_t row) { return key_at(first + row); },
          [&](std::size_t row) { return flags[row]; });
    });
  }
  return found;
}

/// The validity bits of a growing column. It costs nothing until a row is null.
class ValidityBuffer {
public:
  bool has_nulls() const { return !bits_.empty(); }
  void clear() { bits_.clear(); }

  void set_null(std::size_t row) {
    cover(row + 1);
    bits_.as<std::uint8_t>()[row / 8] &= static_cast<std::uint8_t>(~(1U << (row % 8)));
  }

  /// Takes over the nulls of `column`, whose first row becomes row `first`, past every null so far.
  void set_nulls(std::size_t first, const ColumnView& column) {
    if (column.validity == nullptr) {
      return;
    }
    // A word's eighth byte is carried over, since loading it back would have to wait for the store.
    std::optional<std::uint64_t> carried;
    each_validity_word(column, [&](std::size_t row, std::uint64_t, std::uint64_t nulls) {
      if (!carried && nulls != 0) {
        cover(first + column.rows + 64);
        carried = static_cast<std::uint8_t>(~bits_.as<std::uint8_t>()[(first + row) / 8]);
      }
      if (carried) {
        nulls = (nulls << (first % 8)) | *carried;
        io::store(bits_.data() + ((first + row) / 8), ~nulls);
        carried = nulls >> 56U;
      }
    });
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
