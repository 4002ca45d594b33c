#pragma once

// Adding, dropping and listing data indexes, with the daemon running or not.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::query {

struct IndexStatus {
  binlog::TableName table;
  /// `partition`, `declared` or `grouping`.
  std::string kind;
  std::vector<std::string> columns;
  /// A data index's rows, files and bytes. All are 0 for a partition index.
  std::uint64_t live_rows = 0;
  std::uint64_t indexed_live_rows = 0;
  std::uint64_t files = 0;
  std::uint64_t indexed_files = 0;
  std::uint64_t size_bytes = 0;
};

/// Declares the index and builds it over the rows of both tiers. For one that exists, it writes
/// what is missing or damaged. Returns how many index files of history it wrote.
std::size_t create_index(const io::Root& root, const std::string& table,
                         const std::vector<std::string>& columns);

/// Returns how many index files of history it removed, or would remove.
std::size_t drop_index(const io::Root& root, const std::string& table,
                       const std::vector<std::string>& columns, bool is_dry_run);

/// Of one table, or of all.
std::vector<IndexStatus> list_indexes(const io::Root& root,
                                      const std::optional<std::string>& table);

} // namespace tailrace::query
