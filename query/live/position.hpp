#pragma once

// How far a subscriber has come through a table. It counts rows by `_seq`, which no merge, purge
// or restart changes.

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tailrace/binlog/location.hpp"
#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::query {

/// A Position as text, or the part of one that has changed: a later entry replaces an earlier one
/// with the same key.
using ResumeToken = std::map<std::string, std::string>;

struct SourceMark {
  /// The rows numbered below this have been dealt with.
  std::uint64_t end_row = 0;
  /// `row_lineage` of those rows.
  std::uint64_t lineage = 0;
  /// The subscriber knows that the rows below this were replaced.
  std::uint64_t replaced_below = 0;
};

/// A checksum of which logs the rows below `end_row` came from. After a power loss, other rows can
/// take the numbers of those that were visible and not synced, but never from the same log.
std::uint64_t row_lineage(const storage::LocationState& state, std::uint64_t end_row);

/// By file name, the rows of a partition's history that have been dealt with. Those are not in
/// `_seq` order, so the marks move only when all the files are done.
using FileProgress = std::map<std::string, std::uint64_t>;

class Position {
public:
  /// Starts before every row when the token is empty. Throws an Error when it is damaged, or
  /// another table's.
  Position(const binlog::TableName& table, const ResumeToken& token);

  const std::map<binlog::Location, SourceMark>& marks() const { return marks_; }
  SourceMark mark(const binlog::Location& location) const;
  void set_mark(const binlog::Location& location, const SourceMark& mark);
  FileProgress files(const binlog::Partition& partition) const;
  void set_files(const binlog::Partition& partition, FileProgress files);

  /// Since the last call, or else since the token.
  ResumeToken take_changes() { return std::exchange(changes_, {}); }

private:
  bool read_entry(const binlog::TableName& table, std::string_view key, std::string_view value);

  std::map<binlog::Location, SourceMark> marks_;
  std::map<binlog::Partition, FileProgress> files_;
  ResumeToken changes_;
};

} // namespace tailrace::query
