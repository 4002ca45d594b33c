#pragma once

// The parameter types of a generated logger's `log`. Each takes the C++ values that mean its column
// type without a guess, and `std::nullopt`, an empty optional or a null pointer for null. A value
// that does not fit throws an Error, and the row is not logged. Producers compile this: C++17.

#include <chrono>
#include <ctime>
#include <initializer_list>
#include <iterator>

#include "tailrace/binlog/row_encoding.hpp"
#include "tailrace/schema/expression/operations.hpp"

namespace tailrace {

/// `digits` divided by ten to the `scale`: 12.50 is `Decimal{1250, 2}`.
struct Decimal {
  binlog::Int128 digits = 0;
  int scale = 0;
};

/// What C++20 calls `sys_days`.
using Date = std::chrono::time_point<std::chrono::system_clock,
                                     std::chrono::duration<std::int64_t, std::ratio<86400>>>;

/// Throws for a day that the calendar does not have.
inline Date date(int year, int month, int day) {
  std::tm fields{};
  fields.tm_year = year - 1900;
  fields.tm_mon = month - 1;
  fields.tm_mday = day;
  const std::time_t seconds = ::timegm(&fields);
  if (fields.tm_mon != month - 1 || fields.tm_mday != day) {
    throw Error("month " + std::to_string(month) + " of " + std::to_string(year) + " has no day " +
                std::to_string(day));
  }
  return Date(Date::duration(seconds / 86400));
}

namespace arg {

using binlog::Scalar;

template <class T>
constexpr bool is_null_v = std::is_same_v<T, std::nullopt_t> || std::is_null_pointer_v<T>;
template <class T>
constexpr bool is_c_string_v = std::is_same_v<T, const char*> || std::is_same_v<T, char*>;

/// Optionals, and plain and smart pointers.
template <class T, class = void>
inline constexpr bool is_nullable_v = std::is_pointer_v<T> && !is_c_string_v<T>;
template <class T> inline constexpr bool is_nullable_v<std::optional<T>> = true;
template <class T>
inline constexpr bool
    is_nullable_v<T, std::void_t<typename T::element_type, decltype(*std::declval<T>())>> = true;

template <class T> inline constexpr bool is_time_point_v = false;
template <class Duration>
inline constexpr bool
    is_time_point_v<std::chrono::time_point<std::chrono::system_clock, Duration>> =
        std::is_convertible_v<Duration, std::chrono::nanoseconds>;

template <class T>
constexpr bool is_integer_v =
    (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>;

[[noreturn, gnu::noinline]] inline void refuse(Scalar scalar) {
  throw Error("a value is out of range for a column of type " + binlog::type_name({scalar}), "",
              "the row was not logged");
}

template <class To> To narrow(binlog::Int128 value, Scalar scalar) {
  if (value < std::numeric_limits<To>::min() || value > std::numeric_limits<To>::max()) {
    refuse(scalar);
  }
  return static_cast<To>(value);
}

template <Scalar scalar, class T> std::string_view text_of(const T& value) {
  if constexpr (scalar == Scalar::bytes) {
    static_assert(!std::is_convertible_v<T, const char*>,
                  "bytes need their size: pass a std::string_view or a container of bytes");
    static_assert(sizeof *std::data(value) == 1, "a byte[] takes a container of bytes");
    return {reinterpret_cast<const char*>(std::data(value)), std::size(value)};
  } else if constexpr (std::is_array_v<T>) { // a full field has no terminator
    const std::string_view field(value, sizeof value);
    return field.substr(0, field.find('\0'));
  } else {
    static_assert(std::is_convertible_v<T, std::string_view>, "a String takes text");
    return value;
  }
}

template <class Stored, Scalar scalar, class T> Stored time_of(const T& value) {
  using std::chrono::nanoseconds;
  if constexpr (scalar == Scalar::timestamp) {
    static_assert(is_time_point_v<T>, "a DateTime takes a time point of std::chrono::system_clock "
                                      "with a whole count: the unit of a number is never guessed");
    constexpr binlog::Int128 unit_nanos = nanoseconds(typename T::duration(1)).count();
    return narrow<Stored>(value.time_since_epoch().count() * unit_nanos, scalar);
  } else if constexpr (scalar == Scalar::date) {
    static_assert(std::is_convertible_v<T, Date>, "a LocalDate takes tailrace::date(2013, 10, 8)");
    return narrow<Stored>(Date(value).time_since_epoch().count(), scalar);
  } else {
    static_assert(std::is_convertible_v<T, nanoseconds>,
                  "a LocalTime takes a duration since midnight");
    if (value < T::zero() || value >= std::chrono::hours(24)) {
      refuse(scalar);
    }
    return nanoseconds(value).count();
  }
}

template <class Stored, Scalar scalar, class T> Stored number_of(const T& value) {
  if constexpr (scalar == Scalar::boolean) {
    static_assert(std::is_same_v<T, bool>, "a Boolean takes a bool");
    return value;
  } else if constexpr (std::is_floating_point_v<Stored>) {
    static_assert(std::is_floating_point_v<T> || is_integer_v<T>, "this column takes a number");
    return static_cast<Stored>(value);
  } else if constexpr (scalar == Scalar::character && std::is_same_v<T, char>) {
    return static_cast<unsigned char>(value);
  } else {
    static_assert(is_integer_v<T>, "this column takes an integer; round or cast a real number");
    return narrow<Stored>(static_cast<binlog::Int128>(value), scalar);
  }
}

/// Text stays where it is, so a Value must not outlive the call that it is an argument of.
template <class Stored, Scalar scalar, int precision = 0, int scale = 0> class Value {
public:
  Value() = default;
  template <class T> Value(const T& value) : value_(from(value)) {}

  const std::optional<Stored>& value() const { return value_; }

  template <class T> static std::optional<Stored> from([[maybe_unused]] const T& value) {
    if constexpr (is_null_v<T>) {
      return std::nullopt;
    } else if constexpr (std::is_same_v<T, Value>) {
      return value.value_;
    } else if constexpr (is_nullable_v<T>) {
      return value ? from(*value) : std::nullopt;
    } else if constexpr (is_c_string_v<T> && scalar == Scalar::string) {
      return value != nullptr ? std::optional<Stored>(value) : std::nullopt;
    } else if constexpr (binlog::is_text_v<Stored>) {
      return text_of<scalar>(value);
    } else if constexpr (scalar == Scalar::decimal && is_integer_v<T>) {
      return from(Decimal{static_cast<Stored>(value), 0});
    } else if constexpr (scalar == Scalar::decimal) {
      static_assert(std::is_same_v<T, Decimal>, "a BigDecimal takes tailrace::Decimal{1250, 2}");
      return ops::rescale(value.digits, value.scale, precision, scale);
    } else if constexpr (scalar >= Scalar::timestamp) {
      return time_of<Stored, scalar>(value);
    } else {
      return number_of<Stored, scalar>(value);
    }
  }

private:
  std::optional<Stored> value_;
};

using Boolean = Value<bool, Scalar::boolean>;
using Byte = Value<std::int8_t, Scalar::int8>;
using Short = Value<std::int16_t, Scalar::int16>;
using Int = Value<std::int32_t, Scalar::int32>;
using Long = Value<std::int64_t, Scalar::int64>;
using Float = Value<float, Scalar::float32>;
using Double = Value<double, Scalar::float64>;
using Char = Value<std::uint16_t, Scalar::character>;
using String = Value<std::string_view, Scalar::string>;
using Bytes = Value<std::string_view, Scalar::bytes>;
using DateTime = Value<std::int64_t, Scalar::timestamp>;
using LocalDate = Value<std::int32_t, Scalar::date>;
using LocalTime = Value<std::int64_t, Scalar::time>;
template <int precision, int scale>
using BigDecimal = Value<binlog::Int128, Scalar::decimal, precision, scale>;

/// Any sized range of what `Element` takes, as a value for a row.
template <class Element, class Range> auto array([[maybe_unused]] const Range& range) {
  if constexpr (is_null_v<Range>) {
    return std::optional<bool>();
  } else if constexpr (is_nullable_v<Range>) {
    return range ? std::optional(array<Element>(*range)) : std::nullopt;
  } else {
    return binlog::array_value(range, [](const auto& element) { return Element::from(element); });
  }
}

/// An argument that a logger keeps for all its rows.
template <class Argument> class Constant {
public:
  explicit Constant(const Argument& argument) : kept_(argument.value()) {}

  auto value() const { return std::optional<Stored>(kept_); }

private:
  using Stored = typename decltype(Argument::from(std::nullopt))::value_type;

  std::optional<std::conditional_t<binlog::is_text_v<Stored>, std::string, Stored>> kept_;
};

} // namespace arg
} // namespace tailrace
