#pragma once

#include <optional>
#include <stop_token>

#include "tailrace/io/locks.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::merge {

/// The right to change a table's history. Taking it waits for the holder, and then settles what a
/// crash left: from then on every manifest that can be read is durable. The table must outlive it.
class HistoryLock {
public:
  HistoryLock(const io::Root& root, const schema::Table& table, const std::stop_token& stop = {});

  const io::Root& root() const { return root_; }
  const schema::Table& table() const { return *table_; }
  /// Holds a directory for each partition that is being changed.
  io::Path staging_directory() const;

  /// Makes the staged partitions' directories in `historical/` durable, whether or not they were
  /// exchanged, and removes what is staged.
  void settle_staging() const;
  /// Removes the retired files that no reader can need any more. The caller's own snapshots count.
  void remove_retired_files() const;

private:
  io::Root root_;
  const schema::Table* table_;
  io::Lock lock_;
};

} // namespace tailrace::merge
