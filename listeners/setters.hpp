#pragma once

// What generated listeners call. Logs come from outside, so every column passes through `fill`,
// which refuses a decimal or a time of day that its type cannot hold.

#include <cstddef>
#include <cstdint>
#include <string>

#include "tailrace/listeners/plugin.hpp"
#include "tailrace/schema/expression/text.hpp"

namespace tailrace::listeners {

using binlog::ColumnBuffer;
using binlog::ColumnView;
using binlog::Scalar;
using binlog::Type;

/// The values of a column that is not an array, or all the elements of one that is.
inline ColumnView scalars_of(const ColumnView& column) {
  return column.type.is_array
             ? column.elements->slice(column.offsets[0],
                                      column.offsets[column.rows] - column.offsets[0])
             : column;
}

template <class T> void check_range(const ColumnView& column, T min, T max, const char* name) {
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (!column.is_null(row) && (column.at<T>(row) < min || column.at<T>(row) > max)) {
      throw Error("a value of " + std::string(name) + " is out of range for a " +
                  binlog::type_name(column.type));
    }
  }
}

/// Hands over one table column. `name` is for messages about decimals and times of day.
[[gnu::noinline]] inline void fill(ColumnSink& sink, std::size_t column, const ColumnView& values,
                                   const char* name = "") {
  const Scalar scalar = values.type.scalar;
  if (scalar == Scalar::decimal) {
    const ops::Int128 max = ops::power_of_ten(values.type.precision) - 1;
    check_range(scalars_of(values), -max, max, name);
  } else if (scalar == Scalar::time) {
    check_range<std::int64_t>(scalars_of(values), 0, 86'399'999'999'999, name);
  }
  sink.append(column, values);
}

/// A count of nanoseconds as a DateTime.
inline ColumnView as_time(ColumnView column) {
  column.type = {Scalar::timestamp};
  return column;
}

/// Fills a table column with what `add_row(out, row)` pushes for each row.
template <class AddRow>
void compute(ColumnSink& sink, std::size_t column, const char* name, Type type, std::size_t rows,
             AddRow add_row) {
  ColumnBuffer out(type);
  try {
    for (std::size_t row = 0; row < rows; ++row) {
      add_row(out, row);
    }
  } catch (const Error& error) {
    throw Error("cannot fill " + std::string(name) + ": " + error.cause(), "", error.remedy());
  }
  fill(sink, column, out.view(), name);
}

template <class T> T take_big_endian(io::ByteReader& in) {
  std::array<char, sizeof(T)> bytes{};
  const std::string_view taken = in.take(sizeof(T));
  std::reverse_copy(taken.begin(), taken.end(), bytes.begin());
  return io::load<T>(bytes.data());
}

/// An array codec's bytes: a 32-bit count and the elements, big-endian. A string is its 32-bit
/// size, or -1 for null, and its bytes.
template <class T>
std::optional<ColumnBuffer> decode_array(Type element, std::optional<std::string_view> bytes) {
  if (!bytes) {
    return std::nullopt;
  }
  io::ByteReader in(*bytes);
  ColumnBuffer elements(element);
  for (auto count = take_big_endian<std::uint32_t>(in); count > 0; --count) {
    if constexpr (binlog::is_text_v<T>) {
      const auto size = take_big_endian<std::uint32_t>(in);
      size == UINT32_MAX ? elements.push_null() : elements.push(in.take(size));
    } else if constexpr (std::is_same_v<T, bool>) {
      elements.push(in.get<std::uint8_t>() != 0);
    } else {
      elements.push(take_big_endian<T>(in));
    }
  }
  if (!in.rest().empty()) {
    throw Error("bytes follow the last element of an encoded array");
  }
  return elements;
}

/// A decoded array as an operand. It lasts as long as the statement that decoded it.
inline std::optional<ColumnView> view(std::optional<ColumnBuffer>&& array) {
  return array ? std::optional(array->view()) : std::nullopt;
}

} // namespace tailrace::listeners
