#pragma once

// C++23's ranges::contains and append_range, which GCC 12 lacks. Producers' hosts build
// tailrace-codegen with that compiler, so its sources use these.

#include <algorithm>
#include <functional>
#include <vector>

namespace tailrace::schema {

template <class Range, class Value, class Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::ranges::find(range, value, projection) != std::ranges::end(range);
}

template <class T> void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

} // namespace tailrace::schema
