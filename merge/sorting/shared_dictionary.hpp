#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/binlog/string_ids.hpp"

namespace tailrace::merge {

/// While it is being sorted, coded text is a column of this type.
inline constexpr binlog::Type code_type{binlog::Scalar::int32};

/// Numbers the strings of one column for a whole sort, so that they move as small integers. Each
/// block's dictionary is hashed once, and its rows never.
class SharedDictionary {
public:
  /// `always` codes plain text too, where otherwise its block's writer is trusted to have had a
  /// reason. No strings are added past `max_bytes`.
  SharedDictionary(binlog::Type type, bool always, std::uint64_t max_bytes);

  /// The column as codes in `buffer`, or as it is. Any thread may call it.
  binlog::ColumnView encode(const binlog::ColumnView& column, io::ByteBuffer& buffer);
  /// The strings by code. Call it only while no thread is in `encode`.
  const binlog::ColumnView& entries() const { return entries_; }

private:
  std::mutex mutex_;
  binlog::StringIds ids_;
  binlog::ColumnView entries_;
  bool always_;
  std::uint64_t max_bytes_;
};

/// Turns shared codes back into text, with a dictionary of just the strings used.
class LocalDictionary {
public:
  /// The result is valid until the next call.
  binlog::ColumnView decode(const binlog::ColumnView& codes, const binlog::ColumnView& entries);

private:
  /// By shared code: the local one plus 1, or 0.
  std::vector<std::uint32_t> local_codes_;
  std::vector<std::uint32_t> used_;
  std::vector<std::uint32_t> codes_;
  std::optional<binlog::ColumnBuffer> entries_;
};

} // namespace tailrace::merge
