#include "tailrace/schema/names.hpp"

#include <algorithm>
#include <numeric>

#include "tailrace/binlog/location.hpp"

namespace tailrace::schema {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Edits from one to the other, case aside. Swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> two_above = above;
    above = row;
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = above[j] + (lower(a[i]) == lower(b[j]) ? 0 : 1);
      row[j + 1] = std::min({replaced, above[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && lower(a[i]) == lower(b[j - 1]) && lower(a[i - 1]) == lower(b[j])) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

} // namespace

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool is_name_part(char c) {
  return (lower(c) >= 'a' && lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool is_java_identifier(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         std::ranges::all_of(name, is_name_part);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(spaces)));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  if (!trimmed(text).empty()) {
    for (const std::string_view item : binlog::split(text, ',')) {
      items.emplace_back(trimmed(item));
    }
  }
  return items;
}

std::string_view last_part(std::string_view qualified) {
  return qualified.substr(qualified.rfind('.') + 1);
}

std::string closest_name(std::string_view name, const std::vector<std::string>& known) {
  std::string closest;
  std::size_t least = std::min<std::size_t>(4, 2 + (name.size() / 6));
  for (const std::string& candidate : known) {
    if (std::max(candidate.size(), name.size()) - std::min(candidate.size(), name.size()) < least) {
      if (const std::size_t distance = edit_distance(name, candidate); distance < least) {
        least = distance;
        closest = candidate;
      }
    }
  }
  return closest;
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t max_listed = 20;
  if (const std::string closest = closest_name(name, known); !closest.empty()) {
    return "did you mean " + closest + "?";
  }
  std::string list;
  for (std::size_t i = 0; i < std::min(known.size(), max_listed); ++i) {
    list += (i == 0 ? "use one of " : ", ") + known[i];
  }
  return known.size() > max_listed ? list + ", ..." : list;
}

} // namespace tailrace::schema
