#pragma once

// The column types of logs, tables and query results. Like all of binlog/'s headers that
// producers compile, this one is C++17.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tailrace/io/error.hpp"

namespace tailrace::binlog {

/// The numbers are stored in logs and blocks.
enum class Scalar : std::uint8_t {
  boolean = 1, ///< one byte, 0 or 1
  int8 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  float32 = 6,
  float64 = 7,
  character = 8,  ///< one UTF-16 code unit
  string = 9,     ///< UTF-8
  bytes = 10,     ///< `byte[]`
  timestamp = 11, ///< since 1970 UTC: nanoseconds in a table, the column's TimeUnit in a log
  date = 12,      ///< days since 1970
  time = 13,      ///< nanoseconds since midnight
  decimal = 14,   ///< the value times ten to the scale
};

__extension__ using Int128 = __int128;

struct Type {
  Scalar scalar = Scalar::int64;
  bool is_array = false;
  std::uint8_t precision = 0; ///< of a decimal, 1 to 38; otherwise 0
  std::uint8_t scale = 0;     ///< of a decimal; otherwise 0

  Type element() const { return {scalar, false, precision, scale}; }
  /// A string or byte string.
  bool is_text() const {
    return !is_array && (scalar == Scalar::string || scalar == Scalar::bytes);
  }
  bool is_fixed_width() const { return !is_array && !is_text(); }
  bool is_valid() const {
    const bool sized = scalar == Scalar::decimal
                           ? precision >= 1 && precision <= 38 && scale <= precision
                           : precision == 0 && scale == 0;
    return scalar >= Scalar::boolean && scalar <= Scalar::decimal && sized;
  }
  /// The stored form.
  std::uint32_t code() const {
    return static_cast<std::uint32_t>(scalar) | (is_array ? 1U << 8U : 0U) |
           (std::uint32_t{precision} << 16U) | (std::uint32_t{scale} << 24U);
  }
  static Type from_code(std::uint32_t code) {
    const Type type{static_cast<Scalar>(code & 0xFFU), (code & 0x100U) != 0,
                    static_cast<std::uint8_t>(code >> 16U), static_cast<std::uint8_t>(code >> 24U)};
    if (!type.is_valid() || type.code() != code) {
      throw Error("unknown column type " + std::to_string(code));
    }
    return type;
  }

  friend bool operator==(Type a, Type b) { return a.code() == b.code(); }
  friend bool operator!=(Type a, Type b) { return !(a == b); }
};

/// The one type dispatch: calls `visitor` with a zero of the C++ type that holds the scalar.
template <class Visitor> decltype(auto) visit(Scalar scalar, Visitor&& visitor) {
  switch (scalar) {
  case Scalar::boolean:
    return visitor(std::uint8_t{});
  case Scalar::int8:
    return visitor(std::int8_t{});
  case Scalar::int16:
    return visitor(std::int16_t{});
  case Scalar::int32:
  case Scalar::date:
    return visitor(std::int32_t{});
  case Scalar::int64:
  case Scalar::timestamp:
  case Scalar::time:
    return visitor(std::int64_t{});
  case Scalar::float32:
    return visitor(float{});
  case Scalar::float64:
    return visitor(double{});
  case Scalar::character:
    return visitor(std::uint16_t{});
  case Scalar::decimal:
    return visitor(Int128{});
  case Scalar::string:
  case Scalar::bytes:
    break;
  }
  return visitor(std::string_view{});
}

template <class T> constexpr bool is_text_v = std::is_same_v<T, std::string_view>;

/// Bytes a value, or 0 for text and arrays.
inline std::size_t width_bytes(Type type) {
  return type.is_fixed_width() ? visit(type.scalar, [](auto zero) { return sizeof zero; }) : 0;
}

/// The type as a schema spells it.
inline std::string type_name(Type type) {
  constexpr const char* names[] = {"Boolean",  "byte",      "short",     "int",       "long",
                                   "float",    "double",    "char",      "String",    "byte[]",
                                   "DateTime", "LocalDate", "LocalTime", "BigDecimal"};
  std::string name = names[static_cast<std::size_t>(type.scalar) - 1];
  if (type.scalar == Scalar::decimal) {
    name += "(" + std::to_string(type.precision) + "," + std::to_string(type.scale) + ")";
  }
  return type.is_array ? name + "[]" : name;
}

/// What a timestamp column of a log counts. The numbers are stored in logs.
enum class TimeUnit : std::uint8_t { nanos = 0, micros = 1, millis = 2, seconds = 3 };

constexpr std::int64_t nanos_per(TimeUnit unit) {
  constexpr std::int64_t nanos[] = {1, 1'000, 1'000'000, 1'000'000'000};
  return nanos[static_cast<std::size_t>(unit)];
}

} // namespace tailrace::binlog
