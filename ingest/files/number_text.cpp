#include "tailrace/ingest/files/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fmt/format.h>
#include <optional>

#include "tailrace/binlog/location.hpp"

namespace tailrace::ingest {
namespace {

using binlog::Int128;

constexpr int max_digits = 38;
constexpr auto powers_of_ten = [] {
  std::array<Int128, max_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) {
    powers[i] = powers[i - 1] * 10;
  }
  return powers;
}();

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// The digits and point of a number that has this decimal mark, if it is well formed.
std::optional<std::string> ungroup(std::string_view text, char mark) {
  const std::size_t split = std::min(text.find(mark), text.size());
  const std::string_view fraction = text.substr(std::min(split + 1, text.size()));
  std::string whole(text.substr(0, split));
  if (!all_digits(whole)) {
    for (const std::string_view gap :
         {mark == '.' ? "," : ".", "'", "\u2019", "\u00A0", "\u202F"}) {
      for (auto at = whole.find(gap); at != std::string::npos; at = whole.find(gap, at)) {
        whole.replace(at, gap.size(), " ");
      }
    }
    const auto groups = binlog::split(whole, ' ');
    if (groups[0].empty() || groups[0].size() > 3 || groups[0][0] == '0' ||
        !std::all_of(groups.begin() + 1, groups.end(),
                     [](auto part) { return part.size() == 3; })) {
      return std::nullopt;
    }
    std::erase(whole, ' ');
  }
  if (!all_digits(whole) || !all_digits(fraction) || (whole.empty() && fraction.empty())) {
    return std::nullopt;
  }
  return fraction.empty() ? whole : whole.append(".").append(fraction);
}

} // namespace

std::string plain_number(std::string_view text, char decimal_mark) {
  std::string sign;
  for (const std::string_view prefix : {"+", "-", "\u2212"}) {
    if (text.starts_with(prefix)) {
      sign = prefix == "+" ? "" : "-";
      text.remove_prefix(prefix.size());
      break;
    }
  }
  if (text.find_first_of("iInN") == 0) {
    return sign.append(text);
  }
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const auto plain = ungroup(digits, decimal_mark == 0 ? '.' : decimal_mark);
  if (decimal_mark == 0 && digits.contains(',') && ungroup(digits, ',')) {
    throw plain ? Error("has a comma that may mark decimals or thousands", "",
                        "pass --decimal-mark , or --decimal-mark .")
                : Error("seems to have a decimal comma", "", "if so, pass --decimal-mark ,");
  }
  if (!plain) {
    throw Error(decimal_mark == 0
                    ? "is not a number"
                    : fmt::format("is not a number with the decimal mark '{}'", decimal_mark));
  }
  return sign.append(*plain).append(text.substr(digits.size()));
}

ExactNumber exact_number(std::string_view plain) {
  const bool is_negative = plain.starts_with('-');
  plain.remove_prefix(is_negative ? 1 : 0);
  std::string_view digits = plain.substr(0, plain.find_first_of("eE"));
  std::int16_t exponent = 0;
  if (digits.size() < plain.size()) {
    const std::string_view text = plain.substr(digits.size() + 1);
    const char* end = text.data() + text.size();
    const auto parsed =
        std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, exponent);
    if (parsed.ec != std::errc{} || parsed.ptr != end) {
      throw Error("is not a number");
    }
  }
  if (digits.contains('.')) {
    digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  }
  ExactNumber number{.scale = -exponent};
  bool in_fraction = false;
  for (const char c : digits) {
    if (c == '.') {
      in_fraction = true;
    } else if (c < '0' || c > '9') {
      throw Error("is not a finite number");
    } else if (number.units >= powers_of_ten[max_digits - 1]) {
      throw Error("has more than 38 digits");
    } else {
      number.units = (number.units * 10) + (c - '0');
      number.scale += in_fraction ? 1 : 0;
    }
  }
  number.units = is_negative ? -number.units : number.units;
  return number;
}

Int128 rescale(ExactNumber number, int scale) {
  const int shift = scale - number.scale;
  if (shift == 0 || number.units == 0) {
    return number.units;
  }
  if (shift < 0) {
    if (-shift > max_digits || number.units % powers_of_ten[-shift] != 0) {
      throw Error(scale == 0 ? "is not a whole number"
                             : fmt::format("has more than {} decimal places", scale));
    }
    return number.units / powers_of_ten[-shift];
  }
  if (shift > max_digits || number.units >= powers_of_ten[max_digits - shift] ||
      number.units <= -powers_of_ten[max_digits - shift]) {
    throw Error("is too large");
  }
  return number.units * powers_of_ten[shift];
}

Int128 fit_number(ExactNumber number, binlog::Type type) {
  const Int128 value = rescale(number, type.scale);
  const bool is_decimal = type.scalar == binlog::Scalar::decimal;
  const Int128 end =
      is_decimal ? powers_of_ten[type.precision] : Int128{1} << ((8 * width_bytes(type)) - 1);
  if (value >= end || value < (is_decimal ? 1 - end : -end)) {
    throw Error("is out of range for " + type_name(type));
  }
  return value;
}

std::string number_text(ExactNumber number) {
  std::string text = fmt::to_string(number.units);
  if (number.scale <= 0) {
    return text.append(static_cast<std::size_t>(-number.scale), '0');
  }
  const std::size_t sign = number.units < 0 ? 1 : 0;
  const auto scale = static_cast<std::size_t>(number.scale);
  text.insert(sign, scale + 1 - std::min(scale + 1, text.size() - sign), '0');
  return text.insert(text.size() - scale, ".");
}

} // namespace tailrace::ingest
