#include "tailrace/schema/data_types.hpp"

#include <array>
#include <charconv>

#include "tailrace/schema/names.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;
using binlog::Type;

constexpr std::array<std::pair<std::string_view, Scalar>, 18> spellings = {{
    {"Boolean", Scalar::boolean},
    {"byte", Scalar::int8},
    {"short", Scalar::int16},
    {"int", Scalar::int32},
    {"Integer", Scalar::int32},
    {"long", Scalar::int64},
    {"float", Scalar::float32},
    {"double", Scalar::float64},
    {"char", Scalar::character},
    {"Character", Scalar::character},
    {"String", Scalar::string},
    {"DateTime", Scalar::timestamp},
    {"DBDateTime", Scalar::timestamp},
    {"Instant", Scalar::timestamp},
    {"LocalDate", Scalar::date},
    {"LocalTime", Scalar::time},
    {"BigDecimal", Scalar::decimal},
    {"BigInteger", Scalar::decimal},
}};

/// `digits` is `20,4` or `20`.
std::optional<Type> decimal_of(std::string_view digits) {
  const auto parts = split_list(digits);
  std::array<std::uint8_t, 2> numbers{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const char* end = parts[i].data() + parts[i].size();
    if (i == numbers.size() || std::from_chars(parts[i].data(), end, numbers[i]) !=
                                   std::from_chars_result{end, std::errc{}}) {
      return std::nullopt;
    }
  }
  const Type type{Scalar::decimal, false, numbers[0], numbers[1]};
  return type.is_valid() ? std::optional(type) : std::nullopt;
}

std::optional<Type> find_scalar(std::string_view spelling) {
  const std::size_t open = spelling.find('(');
  for (const auto& [name, scalar] : spellings) {
    if (same_name(name, trimmed(last_part(spelling.substr(0, open))))) {
      if (open == std::string_view::npos) {
        return Type{scalar};
      }
      if (scalar == Scalar::decimal && spelling.ends_with(')')) {
        return decimal_of(spelling.substr(open + 1, spelling.size() - open - 2));
      }
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Type> find_data_type(std::string_view spelling) {
  std::size_t dimensions = 0;
  for (spelling = trimmed(spelling); spelling.ends_with("[]"); ++dimensions) {
    spelling = trimmed(spelling.substr(0, spelling.size() - 2));
  }
  auto type = find_scalar(spelling);
  if (type && type->scalar == Scalar::int8 && dimensions > 0) {
    type->scalar = Scalar::bytes;
    --dimensions;
  }
  if (!type || dimensions > 1) {
    return std::nullopt;
  }
  type->is_array = dimensions == 1;
  return type;
}

std::vector<std::string> data_type_names() {
  std::vector<std::string> names;
  for (const auto& spelling : spellings) {
    names.emplace_back(spelling.first);
  }
  names.emplace_back("double[] and other arrays");
  return names;
}

bool can_widen(Type from, Type to) {
  if (from.is_array != to.is_array) {
    return false;
  }
  if (from.scalar == to.scalar) {
    return from.scale <= to.scale && from.precision - from.scale <= to.precision - to.scale;
  }
  const bool are_numbers = from.scalar >= Scalar::int8 && to.scalar <= Scalar::float64;
  const bool is_exact = from.scalar != Scalar::int64 &&
                        !(from.scalar == Scalar::int32 && to.scalar == Scalar::float32);
  return are_numbers && from.scalar < to.scalar && is_exact;
}

} // namespace tailrace::schema
