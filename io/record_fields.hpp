#pragma once

// Structs as sealed records, from one list of their fields that serves both directions. A struct
// takes part by having a function `fields_of(value)` in its namespace that returns a `std::tie`.

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tailrace/io/bytes.hpp"
#include "tailrace/io/sealed_record.hpp"

namespace tailrace::io {

template <class T>
concept ListField = requires(T list) { list.emplace_back(); };
template <class T>
concept OptionalField = requires(T optional) { optional.has_value(); };
template <class T>
concept StructField = requires(T& value) { fields_of(value); };

template <class T> void put_field(ByteBuffer& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out.put_text(value);
  } else if constexpr (ListField<T>) {
    out.put(static_cast<std::uint32_t>(value.size()));
    for (const auto& element : value) {
      put_field(out, element);
    }
  } else if constexpr (OptionalField<T>) {
    out.put(value.has_value());
    if (value.has_value()) {
      put_field(out, *value);
    }
  } else if constexpr (StructField<T>) {
    // The fields are only read; the cast saves each struct a second list.
    std::apply([&](const auto&... field) { (put_field(out, field), ...); },
               fields_of(const_cast<T&>(value)));
  } else {
    static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>);
    out.put(value);
  }
}

template <class T> T get_field(ByteReader& in) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.get<std::uint8_t>() != 0;
  } else if constexpr (ListField<T>) {
    for (auto count = in.get<std::uint32_t>(); count > 0; --count) {
      value.push_back(get_field<typename T::value_type>(in));
    }
  } else if constexpr (OptionalField<T>) {
    if (get_field<bool>(in)) {
      value = get_field<typename T::value_type>(in);
    }
  } else if constexpr (StructField<T>) {
    std::apply([&]<class... Field>(Field&... field) { ((field = get_field<Field>(in)), ...); },
               fields_of(value));
  } else {
    value = in.get<T>();
  }
  return value;
}

template <class T> std::string encode_record(RecordKind kind, const T& value) {
  ByteBuffer out;
  put_field(out, value);
  return seal_record(kind, out.view());
}

/// Throws an Error that names `path` when the bytes are no such record.
template <class T> T decode_record(RecordKind kind, std::string_view bytes, const Path& path) {
  ByteReader in(unseal_record(kind, bytes, path));
  try {
    return get_field<T>(in);
  } catch (const Error& error) {
    throw Error("the file is damaged: " + error.cause(), path.string());
  }
}

} // namespace tailrace::io
