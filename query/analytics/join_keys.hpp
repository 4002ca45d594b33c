#pragma once

// Matching the keys of a join's two sides.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tailrace/query/analytics/join_matches.hpp"

namespace tailrace::query {

/// Adds the keys of a part's rows to the table, and gives their numbers.
std::vector<std::uint32_t> number_keys(index::KeyTable& table, const JoinCall& call,
                                       const JoinSide& side, TableParts::Opened& part);

/// Looks rows up among the keys of the other side. Any thread may call it.
class KnownKeys {
public:
  /// The rows will be of `side`, whose `parts` pay for the memory. All must outlive this.
  KnownKeys(const JoinCall& call, const JoinSide& side, const TableParts& parts,
            index::KeyTable& keys)
      : call_(&call), side_(&side), parts_(&parts), keys_(keys.columns()) {}

  /// An unknown key has a number past those of the known.
  std::vector<std::uint32_t> numbers(TableParts::Opened& part);

private:
  const JoinCall* call_;
  const JoinSide* side_;
  const TableParts* parts_;
  std::vector<binlog::ColumnView> keys_;
  std::mutex mutex_;
  /// Looking up changes a table, so each thread borrows a copy.
  std::vector<index::KeyTable> idle_copies_;
};

/// The right side of a `natural_join` by its keys, so that the left side can be streamed past it.
class RightRowsByKey {
public:
  /// Null unless the right side is the smaller and no left row can fail the join, which then is
  /// the same whichever rows a query goes on to read. The arguments must outlive the result.
  static std::unique_ptr<RightRowsByKey> try_make(const JoinCall& call, const TableParts& left,
                                                  const TableParts& right);

  /// The rows of one left part, and the number of each one's key.
  struct Matches {
    std::vector<std::uint32_t> left_rows;
    std::vector<std::uint32_t> keys;
  };
  /// Any thread may call these.
  Matches match(TableParts::Opened left_part);
  /// A right field's value for each match.
  storage::MappedColumn column(Field field, const Matches& matches);

private:
  RightRowsByKey(const JoinCall& call, const TableParts& right)
      : right_(&right), keys_(call.key_types) {}

  const TableParts* right_;
  index::KeyTable keys_;
  /// By key number, and then none for all other keys.
  std::vector<index::RowRef> rows_;
  std::optional<KnownKeys> known_;
  std::mutex mutex_;
  struct ByKey {
    /// Side by side with `rows_`.
    storage::MappedColumn values;
    bool is_only_last_null;
  };
  std::map<Field, ByKey> columns_;
};

} // namespace tailrace::query
