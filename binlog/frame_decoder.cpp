#include "tailrace/binlog/frame_decoder.hpp"

#include "tailrace/binlog/frame_encoder.hpp"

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

template <class Code> std::size_t greatest_code(const ColumnView& column) {
  Code greatest = 0;
  for (std::size_t row = 0; row < column.rows; ++row) {
    greatest = std::max(greatest, io::load<Code>(column.codes + (row * sizeof(Code))));
  }
  return greatest;
}

} // namespace

std::span<const ColumnView> FrameDecoder::decode(const LogLayout& layout, const Frame& frame) {
  columns_.clear();
  scratch_used_ = 0;
  io::ByteReader in(frame.payload);
  // A packed value stands for no more than this, so most frames need no measuring.
  constexpr std::size_t max_packed_value_bytes = 260;
  const bool may_be_too_large =
      frame.header.rows * layout.columns.size() * max_packed_value_bytes > max_frame_bytes;
  std::size_t unpacked_bytes = 0;
  for (const LogColumn& column : layout.columns) {
    columns_.push_back(decode_column(column.type, frame.header.rows, column_is_packed, in));
    unpacked_bytes += may_be_too_large ? plain_bytes(columns_.back()) : 0;
    if (unpacked_bytes > max_frame_bytes) {
      throw Error("unpacked, the frame is past the limit of 64 MiB");
    }
  }
  if (!in.rest().empty()) {
    throw Error(std::to_string(in.rest().size()) + " bytes follow the frame's last column");
  }
  return columns_;
}

ColumnView FrameDecoder::decode_column(Type type, std::size_t rows, std::uint8_t allowed_flags,
                                       io::ByteReader& in) {
  ColumnView column{.type = type, .rows = rows};
  const auto flags = in.get<std::uint8_t>();
  if ((flags & ~(allowed_flags | column_has_nulls | column_has_wide_lengths)) != 0) {
    throw Error("a column has unknown flags " + std::to_string(flags));
  }
  if ((flags & column_has_nulls) != 0) {
    column.validity = reinterpret_cast<const std::uint8_t*>(in.take((rows + 7) / 8).data());
  }
  if ((flags & column_is_packed) != 0) {
    type.is_text() ? decode_coded(column, in) : decode_narrowed(column, in);
  } else if (!type.is_fixed_width()) {
    decode_entries(column, rows, (flags & column_has_wide_lengths) != 0, in);
  } else {
    column.values = in.take(rows * width_bytes(type)).data();
    if (type.scalar == Scalar::boolean) {
      check_booleans(column);
    }
  }
  return column;
}

void FrameDecoder::decode_narrowed(ColumnView& column, io::ByteReader& in) {
  const std::size_t width = in.get<std::uint8_t>();
  const NumberRange range{in.get<std::uint64_t>(), width};
  if (!can_be_narrowed(column.type) || width >= width_bytes(column.type)) {
    throw Error("a " + type_name(column.type) + " cannot be packed into " + std::to_string(width) +
                " bytes");
  }
  const char* distances = in.take(column.rows * width).data();
  io::ByteBuffer& words = next_scratch().words;
  with_word(width_bytes(column.type), [&]<class Word>(Word) {
    words.resize(column.rows * sizeof(Word));
    widen_numbers(distances, column.rows, range, words.as<Word>());
  });
  column.values = words.data();
}

void FrameDecoder::decode_coded(ColumnView& column, io::ByteReader& in) {
  column.dictionary_size = in.get<std::uint32_t>();
  if (column.dictionary_size == 0 || column.dictionary_size > column.rows) {
    throw Error("a dictionary is empty, or has more entries than the frame has rows");
  }
  decode_entries(column, column.dictionary_size, false, in);
  column.code_bytes = code_bytes_for(column.dictionary_size);
  column.codes = in.take(column.rows * column.code_bytes).data();
  if ((column.code_bytes == 1 ? greatest_code<std::uint8_t>(column)
                              : greatest_code<std::uint16_t>(column)) >= column.dictionary_size) {
    throw Error("a code is past the end of its dictionary");
  }
}

void FrameDecoder::decode_entries(ColumnView& column, std::size_t count, bool is_wide,
                                  io::ByteReader& in) {
  Scratch& scratch = next_scratch();
  const std::uint64_t total = is_wide ? sum_lengths<std::uint32_t>(in, count, scratch.words)
                                      : sum_lengths<std::uint8_t>(in, count, scratch.words);
  column.offsets = scratch.words.as<std::uint32_t>();
  if (column.type.is_array) {
    // Elements are never packed, so each takes at least a byte, and `take` bounds the total.
    scratch.elements = decode_column(column.type.element(), total, 0, in);
    column.elements = &scratch.elements;
  } else {
    column.values = in.take(total).data();
  }
}

FrameDecoder::Scratch& FrameDecoder::next_scratch() {
  if (scratch_used_ == scratch_.size()) {
    scratch_.emplace_back();
  }
  return scratch_[scratch_used_++];
}

} // namespace tailrace::binlog
