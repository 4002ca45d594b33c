#pragma once

// Numbers that lie close together, kept as their distances from the least in fewer bytes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tailrace/binlog/validity_buffer.hpp"

namespace tailrace::binlog {

/// Numbers move as unsigned words of their width, whatever they mean.
template <class Visitor> void with_word(std::size_t width, Visitor visitor) {
  switch (width) {
  case 1:
    return visitor(std::uint8_t{});
  case 2:
    return visitor(std::uint16_t{});
  case 4:
    return visitor(std::uint32_t{});
  default:
    return visitor(std::uint64_t{});
  }
}

struct NumberRange {
  /// The least word, with words taken as signed.
  std::uint64_t least = 0;
  /// Bytes that hold the distance from there to the greatest, from 0 to 8.
  std::size_t width = 0;
};

/// Of the rows that are not null.
template <class Word> [[gnu::always_inline]] inline NumberRange range_of(const ColumnView& column) {
  const auto [min, max, has_nulls] = extremes_of(column, [values = column.values](std::size_t row) {
    return io::load<std::make_signed_t<Word>>(values + (row * sizeof(Word)));
  });
  if (min >= max) {
    return {min == max ? static_cast<Word>(min) : Word{0}, 0};
  }
  const std::uint64_t distance = static_cast<Word>(static_cast<Word>(max) - static_cast<Word>(min));
  NumberRange range{static_cast<Word>(min), 1};
  while (range.width < sizeof(Word) && distance >> (8 * range.width) != 0) {
    ++range.width;
  }
  return range;
}

/// Writes `count` whole words from their distances, which need no alignment.
template <class Word>
void widen_numbers(const char* distances, std::size_t count, NumberRange range,
                   Word* __restrict words) {
  const auto least = static_cast<Word>(range.least);
  if (range.width == 0) {
    std::fill_n(words, count, least);
    return;
  }
  if ((range.width & (range.width - 1)) != 0) {
    const std::uint64_t mask = (std::uint64_t{1} << (8 * range.width)) - 1;
    const std::size_t size = count * range.width;
    const std::size_t inner = size < 8 ? 0 : ((size - 8) / range.width) + 1;
#pragma GCC unroll 8
    for (std::size_t row = 0; row < inner; ++row) {
      *words++ = static_cast<Word>(
          least + (io::load<std::uint64_t>(distances + (row * range.width)) & mask));
    }
    for (std::size_t offset = inner * range.width; offset < size; offset += range.width) {
      *words++ =
          static_cast<Word>(least + (io::load_short({distances + offset, size - offset}) & mask));
    }
    return;
  }
  with_word(range.width, [&](auto narrow) {
    for (std::size_t row = 0; row < count; ++row) {
      words[row] =
          static_cast<Word>(least + io::load<decltype(narrow)>(distances + (row * sizeof narrow)));
    }
  });
}

} // namespace tailrace::binlog
