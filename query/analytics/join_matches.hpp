#pragma once

// Finds the right row for each left row of a join.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/query/analytics/table_parts.hpp"

namespace tailrace::query {

enum class JoinKind : std::uint8_t { aj, raj, natural_join, exact_join };

struct JoinSide {
  TableInput input;
  /// Side by side with the other's. There is at least one.
  std::vector<Field> keys;
};

struct JoinCall {
  JoinKind kind = JoinKind::aj;
  std::string name;
  JoinSide left;
  JoinSide right;
  /// For each pair of keys, the type that holds both.
  std::vector<binlog::Type> key_types;
  std::optional<std::int64_t> tolerance_nanos;
  bool is_strict = false;

  bool is_as_of() const { return kind == JoinKind::aj || kind == JoinKind::raj; }
};

/// The rows of one left part, and the right row of each.
struct PartMatches {
  std::vector<std::uint32_t> left_rows;
  std::vector<index::RowRef> right_rows;
};

/// By left part. It reads the right side once, in any order, and keeps none of it: its memory goes
/// with the number of left rows. Throws an Error that shows the key when a left row has several
/// right rows in a natural or exact join, or none in an exact one.
std::vector<PartMatches> match_rows(const JoinCall& call, const TableParts& left,
                                    const TableParts& right);

} // namespace tailrace::query
