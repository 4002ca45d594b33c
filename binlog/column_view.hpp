#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tailrace/binlog/types.hpp"
#include "tailrace/io/bytes.hpp"

namespace tailrace::binlog {

/// Some rows of one column, wherever they lie: a log frame, a stored block, a Parquet batch or a
/// ColumnBuffer. It owns nothing. The layout is Arrow's, except that a boolean takes a byte.
/// What a null row holds in `values` or `codes` means nothing.
struct ColumnView {
  Type type;
  std::size_t rows = 0;
  /// Bit `validity_offset + row`, lowest first, is set for a value. Null when no row is null.
  const std::uint8_t* validity = nullptr;
  std::size_t validity_offset = 0;
  /// Fixed-width values, perhaps unaligned, or the bytes of all text entries.
  const char* values = nullptr;
  /// Text entry or array `i` spans `offsets[i]` to `offsets[i + 1]` of `values` or `elements`.
  const std::uint32_t* offsets = nullptr;
  /// When set, a text row holds the number of its entry, in `code_bytes` (1, 2 or 4) bytes.
  /// Otherwise row `i` is entry `i`.
  const char* codes = nullptr;
  std::size_t code_bytes = 0;
  std::size_t dictionary_size = 0;
  const ColumnView* elements = nullptr;

  [[gnu::always_inline]] bool is_null(std::size_t row) const {
    const std::size_t bit = validity_offset + row;
    return validity != nullptr && (validity[bit / 8] & (1U << (bit % 8))) == 0;
  }

  std::uint32_t code(std::size_t row) const {
    switch (code_bytes) {
    case 1:
      return io::load<std::uint8_t>(codes + row);
    case 2:
      return io::load<std::uint16_t>(codes + (2 * row));
    default:
      return io::load<std::uint32_t>(codes + (4 * row));
    }
  }

  std::string_view entry(std::size_t index) const {
    return {values + offsets[index], offsets[index + 1] - offsets[index]};
  }

  /// The value of a row that is not null. `T` is what `visit` gives for the type.
  template <class T> T at(std::size_t row) const {
    if constexpr (is_text_v<T>) {
      return entry(codes != nullptr ? code(row) : row);
    } else {
      return io::load<T>(values + (row * sizeof(T)));
    }
  }

  /// The bytes of a text or fixed-width row that is not null.
  std::string_view bytes_at(std::size_t row) const {
    const std::size_t width = width_bytes(type);
    return width == 0 ? at<std::string_view>(row) : std::string_view(values + (row * width), width);
  }

  /// The elements of an array row.
  ColumnView array_at(std::size_t row) const {
    return elements->slice(offsets[row], offsets[row + 1] - offsets[row]);
  }

  /// The entries of a dictionary-coded column, as a column.
  ColumnView dictionary() const {
    ColumnView entries;
    entries.type = type;
    entries.rows = dictionary_size;
    entries.values = values;
    entries.offsets = offsets;
    return entries;
  }

  ColumnView slice(std::size_t first, std::size_t count) const {
    ColumnView part = *this;
    part.rows = count;
    part.validity_offset += first;
    if (type.is_fixed_width()) {
      part.values += first * width_bytes(type);
    } else if (codes != nullptr) {
      part.codes += first * code_bytes;
    } else {
      part.offsets += first;
    }
    return part;
  }
};

} // namespace tailrace::binlog
