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
  /// its next call. Throws an Error when the payload does not fit the layout.
  std::span<const ColumnView> decode(const LogLayout& layout, const Frame& frame);

private:
  struct Scratch {
    io::ByteBuffer offsets;
    ColumnView elements;
  };

  ColumnView decode_column(Type type, std::size_t rows, io::ByteReader& in);

  std::vector<ColumnView> columns_;
  std::deque<Scratch> scratch_;
  std::size_t scratch_used_ = 0;
};

} // namespace tailrace::binlog
