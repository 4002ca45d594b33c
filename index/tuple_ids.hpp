#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::index {

/// The rows' dictionary codes as one number each, which tells their tuples apart without hashing.
struct MixedCodes {
  std::vector<std::uint32_t> codes;
  std::size_t limit = 0; ///< above every code
};

/// Nothing unless every key is dictionary-coded, with at most `max_limit` combinations in all.
std::optional<MixedCodes> mix_codes(std::span<const binlog::ColumnView> keys,
                                    std::size_t max_limit);
/// The first of the rows to have each combination of codes.
std::vector<std::uint32_t> rows_with_new_codes(const MixedCodes& mixed,
                                               std::span<const std::uint32_t> rows);

/// Numbers the distinct tuples of some key columns from 0, in order of first appearance. Keys are
/// compared exactly, as SQL's DISTINCT does: null equals null, NaN equals NaN and -0 equals 0.
/// A key cannot be an array. Use it from one thread at a time.
class TupleIds {
public:
  explicit TupleIds(std::size_t key_count);
  TupleIds(TupleIds&&) noexcept;
  TupleIds& operator=(TupleIds&&) noexcept;
  ~TupleIds();

  std::size_t size() const;

  /// The number of each row's tuple. Each key keeps its type from call to call.
  std::vector<std::uint32_t> ids_of(std::span<const binlog::ColumnView> keys);
  /// The same for the listed rows.
  std::vector<std::uint32_t> ids_of(std::span<const binlog::ColumnView> keys,
                                    std::span<const std::uint32_t> rows);

private:
  struct Level;

  std::vector<Level> levels_;
};

} // namespace tailrace::index
