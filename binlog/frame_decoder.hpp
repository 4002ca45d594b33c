#pragma once

#include <deque>
#include <span>
#include <vector>

#include "tailrace/binlog/log_reader.hpp"

namespace tailrace::binlog {

/// Finds the columns in a frame, guided by the log's header alone. Use it from one thread.
class FrameDecoder {
public:
  /// One view for each column of the layout. They point into the frame and this decoder, until
  /// its next call. Text may be dictionary-coded. Throws an Error when the payload does not fit the
  /// layout.
  std::span<const ColumnView> decode(const LogLayout& layout, const Frame& frame);

private:
  struct Scratch {
    /// Offsets, or widened numbers.
    io::ByteBuffer words;
    ColumnView elements;
  };

  ColumnView decode_column(Type type, std::size_t rows, std::uint8_t allowed_flags,
                           io::ByteReader& in);
  void decode_narrowed(ColumnView& column, io::ByteReader& in);
  void decode_coded(ColumnView& column, io::ByteReader& in);
  void decode_entries(ColumnView& column, std::size_t count, bool is_wide, io::ByteReader& in);
  Scratch& next_scratch();

  std::vector<ColumnView> columns_;
  std::deque<Scratch> scratch_;
  std::size_t scratch_used_ = 0;
};

} // namespace tailrace::binlog
