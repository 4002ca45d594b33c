#pragma once

// Sets of row positions, in the bytes that Deephaven's RowSetCodec reads.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::index {

/// The positions in [first, end).
struct PositionRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  friend bool operator==(PositionRange, PositionRange) = default;
};

class RowSetWriter {
public:
  /// The range is not empty, and lies after all before it.
  void add(PositionRange range);
  std::size_t size_bytes() const { return steps_.size(); }
  std::string bytes() const;

private:
  void put_step(std::int64_t step);

  std::string steps_;
  std::uint64_t cursor_ = 0;
};

/// Ascending. Throws an Error for bytes that are no row set.
std::vector<PositionRange> decode_row_set(std::string_view bytes);

} // namespace tailrace::index
