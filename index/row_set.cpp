#include "tailrace/index/row_set.hpp"

#include <bit>
#include <utility>

#include "tailrace/io/bytes.hpp"

// A set is a series of signed, big-endian steps. A step that is not negative moves on to a
// position in the set; a negative one extends the range that begins there.

namespace tailrace::index {
namespace {

constexpr std::uint8_t kind_mask = 0x38;
constexpr std::uint8_t one_step = 0x08;
constexpr std::uint8_t short_steps = 0x10;
constexpr std::uint8_t byte_steps = 0x18;
constexpr std::uint8_t end_mark = 0x20;

enum Width : std::uint8_t { two_bytes = 1, four_bytes = 2, eight_bytes = 3, one_byte = 4 };

template <class T> void put_record(std::string& bytes, Width width, std::int64_t step) {
  const T stored = std::byteswap(static_cast<T>(step));
  bytes += static_cast<char>(one_step | width);
  bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
}

std::int64_t take_number(io::ByteReader& reader, unsigned width) {
  switch (width) {
  case one_byte:
    return std::int64_t{reader.get<std::int8_t>()};
  case two_bytes:
    return std::byteswap(reader.get<std::int16_t>());
  case four_bytes:
    return std::byteswap(reader.get<std::int32_t>());
  case eight_bytes:
    return std::byteswap(reader.get<std::int64_t>());
  default:
    throw Error("a row set has a number of unknown width");
  }
}

} // namespace

void RowSetWriter::put_step(std::int64_t step) {
  if (std::in_range<std::int8_t>(step)) {
    put_record<std::int8_t>(steps_, one_byte, step);
  } else if (std::in_range<std::int16_t>(step)) {
    put_record<std::int16_t>(steps_, two_bytes, step);
  } else if (std::in_range<std::int32_t>(step)) {
    put_record<std::int32_t>(steps_, four_bytes, step);
  } else {
    put_record<std::int64_t>(steps_, eight_bytes, step);
  }
}

void RowSetWriter::add(PositionRange range) {
  put_step(static_cast<std::int64_t>(range.first - cursor_));
  cursor_ = range.end - 1;
  if (cursor_ > range.first) {
    put_step(-static_cast<std::int64_t>(cursor_ - range.first));
  }
}

std::string RowSetWriter::bytes() const { return steps_ + static_cast<char>(end_mark); }

std::vector<PositionRange> decode_row_set(std::string_view bytes) {
  std::vector<PositionRange> ranges;
  std::uint64_t cursor = 0;
  const auto take_step = [&](std::int64_t step) {
    if (step >= 0) {
      cursor += step;
      ranges.push_back({cursor, cursor + 1});
    } else if (ranges.empty()) {
      throw Error("a row set ends a range that it has not begun");
    } else {
      cursor -= static_cast<std::uint64_t>(step);
      ranges.back().end = cursor + 1;
    }
  };
  io::ByteReader reader(bytes);
  for (auto tag = reader.get<std::uint8_t>(); tag != end_mark; tag = reader.get<std::uint8_t>()) {
    const unsigned kind = tag & kind_mask;
    const std::int64_t number = take_number(reader, tag & ~kind_mask);
    if (kind == one_step) {
      take_step(number);
    } else if (kind == short_steps || kind == byte_steps) {
      for (std::int64_t i = 0; i < number; ++i) {
        take_step(take_number(reader, kind == short_steps ? two_bytes : one_byte));
      }
    } else {
      throw Error("a row set has a record of unknown kind");
    }
  }
  return ranges;
}

} // namespace tailrace::index
