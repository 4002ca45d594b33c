#pragma once

// Which partitions a job works on.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/io/root.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::merge {

/// An inclusive range, which may be open at either end.
struct Selection {
  std::optional<binlog::Partition> first;
  std::optional<binlog::Partition> last;
  /// Leaves out the day that this time is in, whose rows are still arriving.
  std::optional<std::int64_t> open_at_nanos;

  static Selection closed_partitions(std::int64_t now_nanos = binlog::system_nanos()) {
    return {.open_at_nanos = now_nanos};
  }
  static Selection one(const binlog::Partition& partition) { return {partition, partition}; }

  bool is_one() const { return first && first == last; }
  bool covers(const schema::Table& table, const binlog::Partition& partition) const;
};

/// `P`, `A..B`, `A..`, `..B` or `..`. A partition that exists may itself have `..` in its name.
Selection parse_selection(const io::Root& root, const schema::Table& table,
                          const std::string& text);

/// The selected partitions of either tier, in order. Throws when one was named that does not exist.
std::vector<binlog::Partition> select_partitions(const io::Root& root, const schema::Table& table,
                                                 const Selection& selection);

/// `NS.T 2013-10-08`, for messages.
std::string partition_title(const schema::Table& table, const binlog::Partition& partition);

} // namespace tailrace::merge
