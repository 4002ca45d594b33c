#include "tailrace/binlog/frame_decoder.hpp"

namespace tailrace::binlog {
namespace {

/// Fills `offsets` with the running sum of the lengths, and returns the total.
template <class Length>
std::uint64_t sum_lengths(io::ByteReader& in, std::size_t rows, io::ByteBuffer& offsets) {
  const char* lengths = in.take(rows * sizeof(Length)).data();
  offsets.resize(4 * (rows + 1));
  auto* ends = offsets.as<std::uint32_t>();
  std::uint64_t total = 0;
  ends[0] = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    total += io::load<Length>(lengths + (row * sizeof(Length)));
    ends[row + 1] = static_cast<std::uint32_t>(total);
  }
  return total;
}

void check_booleans(const ColumnView& column) {
  unsigned bits = 0;
  for (std::size_t row = 0; row < column.rows; ++row) {
    bits |= column.at<std::uint8_t>(row);
  }
  for (std::size_t row = 0; bits > 1 && row < column.rows; ++row) {
    if (column.at<std::uint8_t>(row) > 1 && !column.is_null(row)) {
      throw Error("a boolean is neither 0 nor 1");
    }
  }
}

} // namespace

std::span<const ColumnView> FrameDecoder::decode(const LogLayout& layout, const Frame& frame) {
  columns_.clear();
  scratch_used_ = 0;
  io::ByteReader in(frame.payload);
  for (const LogColumn& column : layout.columns) {
    columns_.push_back(decode_column(column.type, frame.header.rows, in));
  }
  if (!in.rest().empty()) {
    throw Error(std::to_string(in.rest().size()) + " bytes follow the frame's last column");
  }
  return columns_;
}

ColumnView FrameDecoder::decode_column(Type type, std::size_t rows, io::ByteReader& in) {
  ColumnView column{.type = type, .rows = rows};
  const auto flags = in.get<std::uint8_t>();
  if (flags > (column_has_nulls | column_has_wide_lengths)) {
    throw Error("a column has unknown flags " + std::to_string(flags));
  }
  if ((flags & column_has_nulls) != 0) {
    column.validity = reinterpret_cast<const std::uint8_t*>(in.take((rows + 7) / 8).data());
  }
  if (type.is_fixed_width()) {
    column.values = in.take(rows * width_bytes(type)).data();
    if (type.scalar == Scalar::boolean) {
      check_booleans(column);
    }
    return column;
  }

  if (scratch_used_ == scratch_.size()) {
    scratch_.emplace_back();
  }
  Scratch& scratch = scratch_[scratch_used_++];
  const std::uint64_t total = (flags & column_has_wide_lengths) != 0
                                  ? sum_lengths<std::uint32_t>(in, rows, scratch.offsets)
                                  : sum_lengths<std::uint8_t>(in, rows, scratch.offsets);
  column.offsets = scratch.offsets.as<std::uint32_t>();
  if (type.is_array) {
    // Every element takes at least a byte of the payload, so `take` bounds the total.
    scratch.elements = decode_column(type.element(), total, in);
    column.elements = &scratch.elements;
  } else {
    column.values = in.take(total).data();
  }
  return column;
}

} // namespace tailrace::binlog
