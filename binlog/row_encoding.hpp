#pragma once

// A row as it waits in a logger's buffer: its values one after another, each after a byte that
// says whether it is null. The calling thread writes it, and the flushing thread makes columns.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"

namespace tailrace::binlog {

/// An array value: any sized range, and what turns each element into a value for the row.
template <class Range, class Convert> struct ArrayValue {
  const Range& elements;
  Convert convert;
};

template <class Range, class Convert>
ArrayValue<Range, Convert> array_value(const Range& elements, Convert convert) {
  return {elements, convert};
}

/// A row's values are of the types that `visit` gives (or `bool`), an ArrayValue, or a
/// `std::optional` of one of those.
struct RowEncoding {
  template <class T> static std::size_t size(const T& value) {
    if constexpr (is_text_v<T>) {
      return 5 + value.size();
    } else {
      static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, Int128>);
      return 1 + sizeof value;
    }
  }
  template <class T> static std::size_t size(const std::optional<T>& value) {
    return value ? size(*value) : 1;
  }
  template <class Range, class Convert>
  static std::size_t size(const ArrayValue<Range, Convert>& array) {
    std::size_t total = 5;
    for (const auto& element : array.elements) {
      total += size(array.convert(element));
    }
    return total;
  }

  /// Returns the end of what it wrote.
  template <class T> static char* write(char* out, const T& value) {
    *out = 1;
    if constexpr (is_text_v<T>) {
      io::store(out + 1, static_cast<std::uint32_t>(value.size()));
      io::copy_bytes(out + 5, value);
      return out + 5 + value.size();
    } else {
      io::store(out + 1, value);
      return out + 1 + sizeof value;
    }
  }
  template <class T> static char* write(char* out, const std::optional<T>& value) {
    *out = 0;
    return value ? write(out, *value) : out + 1;
  }
  template <class Range, class Convert>
  static char* write(char* out, const ArrayValue<Range, Convert>& array) {
    out = write(out, static_cast<std::uint32_t>(std::size(array.elements)));
    for (const auto& element : array.elements) {
      out = write(out, array.convert(element));
    }
    return out;
  }

  /// Adds the next value of each row to the column, and moves each cursor past it.
  static void read(std::vector<const char*>& cursors, ColumnBuffer& column) {
    visit(column.type().scalar, [&](auto zero) {
      using T = decltype(zero);
      const bool is_array = column.type().is_array;
      for (const char*& cursor : cursors) {
        cursor = is_array ? read_array<T>(cursor, column) : read_scalar<T>(cursor, column);
      }
    });
  }

private:
  template <class T> static const char* read_scalar(const char* in, ColumnBuffer& column) {
    if (*in == 0) {
      column.push_null();
      return in + 1;
    }
    if constexpr (is_text_v<T>) {
      const auto size = io::load<std::uint32_t>(in + 1);
      column.push(std::string_view(in + 5, size));
      return in + 5 + size;
    } else {
      column.push(io::load<T>(in + 1));
      return in + 1 + sizeof(T);
    }
  }

  template <class T> static const char* read_array(const char* in, ColumnBuffer& column) {
    if (*in == 0) {
      column.push_null();
      return in + 1;
    }
    auto count = io::load<std::uint32_t>(in + 1);
    for (in += 5; count > 0; --count) {
      in = read_scalar<T>(in, column.elements());
    }
    column.end_array();
    return in;
  }
};

} // namespace tailrace::binlog
