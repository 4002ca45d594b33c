#pragma once

// Everything that a location's one commit moves together. docs/intraday-format.md gives the bytes.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/frame.hpp"
#include "tailrace/io/file_system.hpp"

namespace tailrace::storage {

/// The first bytes of a file of blocks in the location's directory. They never change.
struct Extent {
  std::uint64_t file = 0; ///< its number, never used twice
  std::uint64_t size_bytes = 0;
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;
  std::uint32_t blocks = 0;
};

/// Blocks that an ImportState or index computes from the rows.
struct Derived {
  /// Says what was computed, from which columns. A reader uses only the definition it expects.
  std::string definition;
  std::vector<Extent> extents;
  /// The rows that it accounts for. It starts past 0 when it was built after a purge.
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
};

/// A stretch of one log that was taken in, or given up, in one piece.
struct LedgerEntry {
  binlog::LogId log;
  binlog::LogPosition from;
  binlog::LogPosition to; ///< always between transactions
  /// The row that its first row became.
  std::uint64_t first_row = 0;
  /// Whose listener read it.
  std::uint32_t schema_version = 0;
  /// Where the last frame read starts, and a checksum of its header, to notice a log that was
  /// rewritten.
  std::uint64_t last_frame_offset = 0;
  std::uint64_t last_frame_checksum = 0;
  /// `log skip` gave this stretch up.
  bool is_skipped = false;
  /// Nothing more will be read from the log.
  bool is_final = false;
  /// Bytes after `to` that the next log declared void, or that a power loss tore.
  std::uint64_t voided_bytes = 0;
  /// From the log's ImportMarks.
  std::string tag;
};

struct LocationState {
  /// Rises with every change.
  std::uint64_t generation = 0;
  /// The number that the next row will get. It never restarts.
  std::uint64_t end_row = 0;
  /// The rows below this were purged.
  std::uint64_t first_row = 0;
  std::int64_t updated_nanos = 0; ///< when rows last arrived, on the system clock
  std::uint64_t next_file = 1;
  /// Large blocks, in row order.
  std::vector<Extent> segments;
  /// Small blocks that follow them. `file` is 0 when there are none.
  Extent tail;
  std::vector<Derived> derived;
  /// In the order of reading. It outlives purge and the logs themselves.
  std::vector<LedgerEntry> ledger;
  /// Rows, of any source in this partition and in either tier, that imports here have replaced.
  std::vector<binlog::Replacement> replacements;

  /// The segments and then the tail.
  std::vector<Extent> row_extents() const;
  /// Those and the derived ones.
  std::vector<Extent> all_extents() const;
  const Derived* find_derived(std::string_view definition) const;
};

std::string encode_state(const LocationState& state);
/// Throws an Error that names `path` when the bytes are damaged.
LocationState decode_state(std::string_view bytes, const io::Path& path);

} // namespace tailrace::storage
