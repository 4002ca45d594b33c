#pragma once

// Numbers as people spell them. Each function throws an Error whose cause is the rest of a sentence
// about the text, such as "is not a number".

#include <string>
#include <string_view>

#include "tailrace/binlog/types.hpp"

namespace tailrace::ingest {

/// The number as `std::from_chars` reads it: no grouping, a point, an ASCII minus. With a
/// `decimal_mark` of 0, a point marks decimals and a comma that might do so is refused.
std::string plain_number(std::string_view text, char decimal_mark);

/// `units` divided by ten to the `scale`.
struct ExactNumber {
  binlog::Int128 units = 0;
  int scale = 0;
};

/// Reads what `plain_number` returns.
ExactNumber exact_number(std::string_view plain);

/// The number times ten to the `scale`, which must be whole.
binlog::Int128 rescale(ExactNumber number, int scale);

/// The number as an integer or decimal type stores it.
binlog::Int128 fit_number(ExactNumber number, binlog::Type type);

std::string number_text(ExactNumber number);

} // namespace tailrace::ingest
