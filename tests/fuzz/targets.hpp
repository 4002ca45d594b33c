#pragma once

// Code that reads untrusted bytes. In programs that link these targets every checksum is zero, so
// that a mutated input gets past them and reaches what they guard.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::testing {

struct FuzzTarget {
  std::string_view name;
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
  /// Returns whether the input was valid, or throws an Error. Anything else is a bug.
  bool (*read)(std::string_view input);

  /// Whether the input was valid.
  bool run(std::string_view input) const;
};

FuzzTarget log_target();
FuzzTarget listener_target();
FuzzTarget checkpoint_target();
FuzzTarget block_target();
FuzzTarget schema_target();
std::vector<FuzzTarget> fuzz_targets();

/// Reads every value, so that a sanitizer sees a view that points outside its bytes.
void touch_values(const binlog::ColumnView& column);
/// A few rows of any type, some of them null, as a frame holds them.
std::string sample_column(binlog::Type type, std::size_t rows);

} // namespace tailrace::testing
