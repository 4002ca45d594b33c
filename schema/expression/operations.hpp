#pragma once

// What the operators of the expression language mean. Generated loggers, generated listeners and
// the evaluator all call these, so it is C++17. A null operand gives a null result.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

#include "tailrace/binlog/column_buffer.hpp"

namespace tailrace::ops {

using binlog::Int128;
using std::optional;

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  floor_divide,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_unsigned,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

/// Wraps as Java's do. Division by zero is null.
template <class T> optional<T> integer_arithmetic(Operator op, T a, T b) {
  using Bits = std::make_unsigned_t<T>;
  const auto x = static_cast<Bits>(a);
  const auto y = static_cast<Bits>(b);
  const Bits shift = y % (8 * sizeof(T));
  switch (op) {
  case Operator::add:
    return static_cast<T>(x + y);
  case Operator::subtract:
    return static_cast<T>(x - y);
  case Operator::multiply:
    return static_cast<T>(x * y);
  case Operator::divide:
    return b == 0 ? optional<T>() : b == -1 ? static_cast<T>(0 - x) : a / b;
  case Operator::remainder:
    return b == 0 ? optional<T>() : b == -1 ? 0 : a % b;
  case Operator::floor_divide: // by a positive constant
    return (a / b) - (a % b < 0 ? 1 : 0);
  case Operator::min:
    return a < b ? a : b;
  case Operator::max:
    return a < b ? b : a;
  case Operator::bit_and:
    return static_cast<T>(x & y);
  case Operator::bit_or:
    return static_cast<T>(x | y);
  case Operator::bit_xor:
    return static_cast<T>(x ^ y);
  case Operator::shift_left:
    return static_cast<T>(x << shift);
  case Operator::shift_right:
    return a >> shift;
  case Operator::shift_right_unsigned:
    return static_cast<T>(x >> shift);
  default:
    return std::nullopt;
  }
}

/// IEEE 754, as in Java: division by zero is infinite or NaN.
template <class T> optional<T> real_arithmetic(Operator op, T a, T b) {
  switch (op) {
  case Operator::add:
    return a + b;
  case Operator::subtract:
    return a - b;
  case Operator::multiply:
    return a * b;
  case Operator::divide:
    return a / b;
  case Operator::remainder:
    return std::fmod(a, b);
  case Operator::min:
    return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
  case Operator::max:
    return std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b;
  default:
    return std::nullopt;
  }
}

/// The operands are int, long, float or double.
template <class A, class B>
optional<std::common_type_t<A, B>> arithmetic(Operator op, optional<A> a, optional<B> b) {
  using T = std::common_type_t<A, B>;
  if (!a || !b) {
    return std::nullopt;
  }
  if constexpr (std::is_integral_v<T>) {
    return integer_arithmetic<T>(op, static_cast<T>(*a), static_cast<T>(*b));
  } else {
    return real_arithmetic<T>(op, static_cast<T>(*a), static_cast<T>(*b));
  }
}

template <class A, class B> optional<bool> compare(Operator op, optional<A> a, optional<B> b) {
  if (!a || !b) {
    return std::nullopt;
  }
  const auto x = static_cast<std::common_type_t<A, B>>(*a);
  const auto y = static_cast<std::common_type_t<A, B>>(*b);
  switch (op) {
  case Operator::equal:
    return x == y;
  case Operator::not_equal:
    return x != y;
  case Operator::less:
    return x < y;
  case Operator::less_equal:
    return x <= y;
  case Operator::greater:
    return x > y;
  default:
    return x >= y;
  }
}

/// `||` when `decisive` is true and `&&` when it is false, once `a` has not settled the matter.
inline optional<bool> finish_logic(bool decisive, optional<bool> a, optional<bool> b) {
  return a || b == decisive ? b : std::nullopt;
}

template <class T> optional<T> absolute(optional<T> a) {
  if constexpr (std::is_integral_v<T>) {
    return a && *a < 0 ? integer_arithmetic<T>(Operator::subtract, 0, *a) : a;
  } else {
    return a ? std::fabs(*a) : a;
  }
}

/// Java's cast: integers keep their low bits, and reals saturate at int or long, with NaN as 0.
template <class To, class From> optional<To> convert(optional<From> a) {
  if (!a) {
    return std::nullopt;
  }
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Wide = std::conditional_t<sizeof(To) == 8, std::int64_t, std::int32_t>;
    using Limits = std::numeric_limits<Wide>;
    constexpr auto least = static_cast<From>(Limits::min());
    const Wide wide = std::isnan(*a) ? 0
                      : *a <= least  ? Limits::min()
                      : *a >= -least ? Limits::max()
                                     : static_cast<Wide>(*a);
    return static_cast<To>(wide);
  } else {
    return static_cast<To>(*a);
  }
}

/// A count of `unit_nanos` since 1970 as a DateTime. Throws rather than give a wrong time.
inline optional<std::int64_t> to_time(optional<std::int64_t> count, std::int64_t unit_nanos) {
  std::int64_t nanos = 0;
  if (count && __builtin_mul_overflow(*count, unit_nanos, &nanos)) {
    throw Error("the time " + std::to_string(*count) + ", in units of " +
                    std::to_string(unit_nanos) + " ns, is outside the years 1677 to 2262",
                "", "check that the producer and the schema agree on the unit");
  }
  return count ? nanos : count;
}

constexpr Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  for (; exponent > 0; --exponent) {
    power *= 10;
  }
  return power;
}

/// A decimal's digits at another scale. Throws rather than lose one at either end.
inline optional<Int128> rescale(optional<Int128> digits, int from_scale, int precision, int scale) {
  if (!digits) {
    return digits;
  }
  constexpr int max_digits = 38;
  const int gained = std::clamp(scale - from_scale, -max_digits, max_digits);
  const Int128 divisor = power_of_ten(-gained);
  const Int128 kept = *digits / divisor;
  const Int128 limit = power_of_ten(precision - std::max(gained, 0));
  if (kept * divisor != *digits || kept >= limit || kept <= -limit) {
    throw Error("a value has more digits than BigDecimal(" + std::to_string(precision) + "," +
                    std::to_string(scale) + ") holds",
                "", "round it first, or widen the column");
  }
  return kept * power_of_ten(gained);
}

inline optional<double> decimal_to_double(optional<Int128> digits, int scale) {
  return digits ? optional(static_cast<double>(static_cast<long double>(*digits) /
                                               static_cast<long double>(power_of_ten(scale))))
                : std::nullopt;
}

/// One row of a column. `T` is a ColumnView for an array.
template <class T> optional<T> read(const binlog::ColumnView& column, std::size_t row) {
  if constexpr (std::is_same_v<T, binlog::ColumnView>) {
    return column.is_null(row) ? optional<T>() : column.array_at(row);
  } else {
    return column.is_null(row) ? optional<T>() : column.at<T>(row);
  }
}

template <class T> void push(binlog::ColumnBuffer& column, const optional<T>& value) {
  if (!value) {
    column.push_null();
  } else if constexpr (std::is_same_v<T, binlog::ColumnView>) {
    column.elements().append(*value);
    column.end_array();
  } else {
    column.push(*value);
  }
}

/// Null past either end.
template <class T>
optional<T> element(const optional<binlog::ColumnView>& array, optional<std::int64_t> index) {
  const bool is_inside = array && index && static_cast<std::uint64_t>(*index) < array->rows;
  return is_inside ? read<T>(*array, static_cast<std::size_t>(*index)) : std::nullopt;
}

inline optional<std::int32_t> length(const optional<binlog::ColumnView>& array) {
  return array ? optional(static_cast<std::int32_t>(array->rows)) : std::nullopt;
}

} // namespace tailrace::ops
