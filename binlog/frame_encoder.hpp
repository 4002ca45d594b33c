#pragma once

// How rows are written into a frame's payload. docs/log-format.md gives the bytes.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "tailrace/binlog/narrow_numbers.hpp"
#include "tailrace/binlog/string_ids.hpp"

namespace tailrace::binlog {

/// The first byte of a column in a frame.
inline constexpr std::uint8_t column_has_nulls = 1;
inline constexpr std::uint8_t column_has_wide_lengths = 2;
/// Numbers are distances from the least, or text is codes into a dictionary.
inline constexpr std::uint8_t column_is_packed = 4;

inline bool can_be_narrowed(Type type) {
  return width_bytes(type) > 1 && width_bytes(type) <= sizeof(std::uint64_t);
}

/// About how many bytes the column takes when it is not packed, and never fewer than in a frame.
inline std::size_t plain_bytes(const ColumnView& column) {
  const std::size_t base = 2 + (column.rows / 8);
  if (column.type.is_fixed_width() || column.rows == 0) {
    return base + (column.rows * width_bytes(column.type));
  }
  std::size_t size = 0;
  if (column.codes != nullptr) {
    for (std::size_t row = 0; row < column.rows; ++row) {
      size += column.is_null(row) ? 0 : column.at<std::string_view>(row).size();
    }
  } else {
    size = column.offsets[column.rows] - column.offsets[0];
  }
  return base + (4 * column.rows) +
         (column.type.is_array ? plain_bytes(column.elements->slice(column.offsets[0], size))
                               : size);
}

/// Packs a column wherever that saves bytes. It keeps its tables from frame to frame, so give it
/// the columns of one layout. Use it from one thread at a time.
class FrameEncoder {
public:
  void encode(const ColumnView* columns, std::size_t count, io::ByteBuffer& out) {
    for (std::size_t i = 0; i < count; ++i) {
      with_plain(columns[i], [&](const ColumnView& column) { put_column(i, column, out); });
    }
  }

private:
  static constexpr std::size_t min_packed_rows = 32;
  /// Text that has hardly repeated after this many rows is left plain.
  static constexpr std::size_t probe_rows = 1024;

  template <class Put> static void with_plain(const ColumnView& column, Put put) {
    if (column.codes == nullptr) {
      put(column);
      return;
    }
    ColumnBuffer plain(column.type);
    plain.append(column);
    put(plain.view());
  }

  void put_column(std::size_t position, const ColumnView& column, io::ByteBuffer& out) {
    const bool is_wide = needs_wide_lengths(column);
    const bool is_packed =
        column.rows >= min_packed_rows && !is_wide &&
        (column.type.is_text() ? put_coded(position, column, out) : put_narrowed(column, out));
    if (!is_packed) {
      put_plain(column, is_wide, out);
    }
  }

  static void put_flags(const ColumnView& column, std::uint8_t flags, io::ByteBuffer& out) {
    ValidityBuffer validity;
    validity.set_nulls(0, column);
    out.put(static_cast<std::uint8_t>(flags | (validity.has_nulls() ? column_has_nulls : 0)));
    if (validity.has_nulls()) {
      out.append(
          {reinterpret_cast<const char*>(validity.bits(column.rows)), (column.rows + 7) / 8});
    }
  }

  static bool needs_wide_lengths(const ColumnView& column) {
    if (column.type.is_fixed_width()) {
      return false;
    }
    std::uint32_t bits = 0;
    for (std::size_t row = 0; row < column.rows; ++row) {
      bits |= column.offsets[row + 1] - column.offsets[row];
    }
    return bits > 0xFF;
  }

  /// Writes `value_at(row)` for each row, cut to `width` bytes.
  template <class At>
  static void put_each(std::size_t rows, std::size_t width, At value_at, io::ByteBuffer& out) {
    char* start = out.extend(rows * width);
    if (width == 1) {
      store_each<std::uint8_t>(rows, 1, value_at, start);
    } else if (width == 2) {
      store_each<std::uint16_t>(rows, 2, value_at, start);
    } else if (width > 0) {
      store_each<std::uint64_t>(rows, width, value_at, start); // the last runs into the slack
    }
  }

  template <class Word, class At>
  static void store_each(std::size_t rows, std::size_t width, At value_at, char* __restrict out) {
    for (std::size_t row = 0; row < rows; ++row) {
      io::store(out + (row * width), static_cast<Word>(value_at(row)));
    }
  }

  static void put_entries(const ColumnView& column, bool is_wide, io::ByteBuffer& out) {
    const std::uint32_t* offsets = column.offsets;
    put_each(
        column.rows, is_wide ? 4 : 1,
        [offsets](std::size_t row) { return offsets[row + 1] - offsets[row]; }, out);
    const std::uint32_t size = offsets[column.rows] - offsets[0];
    if (column.type.is_array) {
      with_plain(column.elements->slice(offsets[0], size), [&](const ColumnView& elements) {
        put_plain(elements, needs_wide_lengths(elements), out);
      });
    } else {
      out.append({column.values + offsets[0], size});
    }
  }

  static void put_plain(const ColumnView& column, bool is_wide, io::ByteBuffer& out) {
    put_flags(column, is_wide ? column_has_wide_lengths : 0, out);
    if (column.type.is_fixed_width()) {
      out.append({column.values, column.rows * width_bytes(column.type)});
    } else {
      put_entries(column, is_wide, out);
    }
  }

  static bool put_narrowed(const ColumnView& column, io::ByteBuffer& out) {
    if (!can_be_narrowed(column.type)) {
      return false;
    }
    bool is_narrower = false;
    with_word(width_bytes(column.type), [&](auto word) {
      using Word = decltype(word);
      // Saving less than a quarter is not worth the reader's time. The first rows mostly tell.
      const std::size_t max_width = sizeof word * 3 / 4;
      if (range_of<Word>(column.slice(0, min_packed_rows)).width > max_width) {
        return;
      }
      const NumberRange range = range_of<Word>(column);
      is_narrower = range.width <= max_width;
      if (is_narrower) {
        put_flags(column, column_is_packed, out);
        out.put(static_cast<std::uint8_t>(range.width));
        out.put(range.least);
        const auto distance = [values = column.values, least = range.least](std::size_t row) {
          return io::load<Word>(values + (row * sizeof(Word))) - least;
        };
        put_each(column.rows, range.width, distance, out);
      }
    });
    return is_narrower;
  }

  bool put_coded(std::size_t position, const ColumnView& column, io::ByteBuffer& out) {
    StringIds& ids = dictionaries_[position];
    ids.clear();
    codes_.resize(column.rows);
    const std::size_t probed = std::min(probe_rows, column.rows);
    ids.ids_of(column.slice(0, probed), codes_.data());
    if (ids.size() > probed / 16 * 15) {
      return false;
    }
    ids.ids_of(column.slice(probed, column.rows - probed), codes_.data() + probed);
    const ColumnView entries = ids.entries();
    const std::size_t code_bytes = code_bytes_for(entries.rows);
    const auto text_bytes = [](const ColumnView& text) {
      return text.rows + text.offsets[text.rows] - text.offsets[0];
    };
    if (entries.rows == 0 ||
        sizeof(std::uint32_t) + text_bytes(entries) + (column.rows * code_bytes) >=
            text_bytes(column)) {
      return false;
    }
    put_flags(column, column_is_packed, out);
    out.put(static_cast<std::uint32_t>(entries.rows));
    put_entries(entries, false, out);
    put_each(
        column.rows, code_bytes, [codes = codes_.data()](std::size_t row) { return codes[row]; },
        out);
    return true;
  }

  /// By the column's position.
  std::map<std::size_t, StringIds> dictionaries_;
  /// A frame has at most 65,536 rows, so its codes fit.
  std::vector<std::uint16_t> codes_;
};

} // namespace tailrace::binlog
