#pragma once

// What a generated logger's setters do with an application's objects. A null pointer or an empty
// optional anywhere in a chain gives null. Results may point into temporaries, so a setter is one
// statement. Producers compile this header, so it is C++17.

#include "tailrace/codegen/runtime/arguments.hpp"
#include "tailrace/schema/expression/text.hpp"

namespace tailrace::arg {

/// A field. Numbers are copied, since a packed field or a bit-field has no address.
template <class T> std::conditional_t<std::is_scalar_v<T>, T, const T&> field(const T& value) {
  return value;
}

/// What `take` gives, as a pointer or an optional that is null unless `is_present`.
template <class Take> auto when(bool is_present, Take take) {
  using Result = decltype(take());
  if constexpr (std::is_lvalue_reference_v<Result> &&
                !std::is_scalar_v<std::remove_reference_t<Result>>) {
    return is_present ? &take() : nullptr;
  } else {
    return is_present ? std::optional<std::decay_t<Result>>(take()) : std::nullopt;
  }
}

template <class Object, class Take>
decltype(auto) member([[maybe_unused]] const Object& object, [[maybe_unused]] Take take) {
  if constexpr (is_null_v<Object>) {
    return nullptr;
  } else if constexpr (is_nullable_v<Object>) {
    return when(static_cast<bool>(object),
                [&]() -> decltype(auto) { return member(*object, take); });
  } else {
    return take(object);
  }
}

template <class Range> auto size(const Range& range) {
  return member(range, [](const auto& elements) { return std::size(elements); });
}

/// Null past either end.
template <class Range> auto subscript(const Range& range, std::optional<std::int64_t> index) {
  return member(range, [index](const auto& elements) {
    return when(index && static_cast<std::uint64_t>(*index) < std::size(elements),
                [&]() -> decltype(auto) { return std::begin(elements)[*index]; });
  });
}

template <class T> bool is_absent([[maybe_unused]] const T& value) {
  if constexpr (is_nullable_v<T>) {
    return !value || is_absent(*value);
  } else if constexpr (is_c_string_v<T>) {
    return value == nullptr;
  } else {
    return is_null_v<T>;
  }
}

/// As an optional int, long, float or double, whichever Java would compute it in.
template <class T> auto number([[maybe_unused]] const T& value) {
  if constexpr (is_null_v<T>) {
    return std::optional<std::int32_t>();
  } else if constexpr (is_nullable_v<T>) {
    return value ? number(*value) : std::nullopt;
  } else if constexpr (std::is_floating_point_v<T>) {
    using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
    return std::optional(static_cast<Real>(value));
  } else {
    static_assert(std::is_integral_v<T> || std::is_enum_v<T>,
                  "the setter computes with a member that is not a number; cast it in the schema");
    constexpr bool is_int = sizeof(T) < 4 || std::is_same_v<T, std::int32_t>;
    return std::optional(
        static_cast<std::conditional_t<is_int, std::int32_t, std::int64_t>>(value));
  }
}

/// Text, or a number as text.
template <class T> std::optional<std::string> text(const T& value) {
  if constexpr (is_nullable_v<T>) {
    return value ? text(*value) : std::nullopt;
  } else if constexpr (std::is_same_v<T, bool>) {
    return ops::to_text(Boolean::from(value));
  } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, char16_t>) {
    return ops::to_text(Char::from(value));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return ops::to_text(number(value));
  } else {
    return std::optional<std::string>(String::from(value));
  }
}

/// A time point, or an integer that is already such a count, as a count of `unit_nanos`.
template <class T> std::optional<std::int64_t> count(const T& value, std::int64_t unit_nanos) {
  if constexpr (is_nullable_v<T>) {
    return value ? count(*value, unit_nanos) : std::nullopt;
  } else if constexpr (is_integer_v<T>) {
    return Long::from(value);
  } else {
    return ops::arithmetic(ops::Operator::floor_divide, DateTime::from(value),
                           std::optional(unit_nanos));
  }
}

} // namespace tailrace::arg
