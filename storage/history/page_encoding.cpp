#include "tailrace/storage/history/page_encoding.hpp"

#include <array>
#include <bit>
#include <limits>

namespace tailrace::storage {
namespace {

constexpr std::size_t delta_block_values = 128;
constexpr std::size_t miniblock_values = 32;
/// Shorter runs cost the compressor more as runs than as repeated bytes.
constexpr std::size_t min_run_values = 32;

void put_varint(std::uint64_t value, io::ByteBuffer& out) {
  for (; value >= 0x80; value >>= 7U) {
    out.put(static_cast<std::uint8_t>(value | 0x80U));
  }
  out.put(static_cast<std::uint8_t>(value));
}

void put_zigzag(std::int64_t value, io::ByteBuffer& out) {
  put_varint((static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0), out);
}

template <class Word>
void encode_delta_block(const Word* values, std::size_t count, Packing packing,
                        io::ByteBuffer& out) {
  using Signed = std::make_signed_t<Word>;
  std::array<Word, delta_block_values> deltas;
  Signed min = std::numeric_limits<Signed>::max();
  for (std::size_t i = 0; i < count; ++i) {
    deltas[i] = values[i + 1] - values[i];
    min = std::min(min, static_cast<Signed>(deltas[i]));
  }
  if (packing == Packing::aligned) {
    min = std::min<Signed>(min, 0); // equal deltas then look the same in every block
  }
  std::fill(deltas.begin() + count, deltas.end(), static_cast<Word>(min));
  put_zigzag(min, out);
  const std::size_t widths_offset = out.size();
  out.fill(delta_block_values / miniblock_values, 0);
  for (std::size_t first = 0; first < count; first += miniblock_values) {
    const std::span<Word, miniblock_values> miniblock(&deltas[first], miniblock_values);
    Word bits = 0;
    for (Word& delta : miniblock) {
      delta -= static_cast<Word>(min);
      bits |= delta;
    }
    const unsigned width = packed_width(bits, packing);
    out.data()[widths_offset + (first / miniblock_values)] = static_cast<char>(width);
    pack_bits<Word>(miniblock, width, out);
  }
}

} // namespace

unsigned packed_width(std::uint64_t max_value, Packing packing) {
  const auto width = static_cast<unsigned>(std::bit_width(max_value));
  if (packing == Packing::tight || width == 0) {
    return width;
  }
  return width <= 8 ? std::bit_ceil(width) : (width + 7) / 8 * 8;
}

template <class Word>
void pack_bits(std::span<const Word> values, unsigned width, io::ByteBuffer& out) {
  const std::size_t size = (values.size() + 7) / 8 * width;
  char* target = out.extend(size); // whole words are stored, into the buffer's slack at the end
  const char* const end = target + size;
  if (width % 8 == 0) {
    for (std::size_t i = 0; width > 0 && i < values.size(); ++i, target += width / 8) {
      io::store(target, values[i]);
    }
  } else {
    std::uint64_t word = 0;
    unsigned used = 0;
    for (const std::uint64_t value : values) {
      word |= value << used;
      used += width;
      if (used >= 64) {
        io::store(target, word);
        target += sizeof word;
        used -= 64;
        word = value >> (width - used);
      }
    }
    io::store(target, word);
    target += sizeof word;
  }
  if (target < end) {
    std::memset(target, 0, static_cast<std::size_t>(end - target));
  }
}

void encode_run(std::uint32_t value, std::size_t count, unsigned width, io::ByteBuffer& out) {
  put_varint(count << 1U, out);
  io::store(out.extend((width + 7) / 8), value);
}

void encode_hybrid(std::span<const std::uint32_t> values, unsigned width, io::ByteBuffer& out) {
  std::size_t written = 0;
  const auto pack_until = [&](std::size_t end) {
    if (end > written) {
      put_varint((((end - written + 7) / 8) << 1U) | 1U, out);
      pack_bits(values.subspan(written, end - written), width, out);
    }
  };
  // Packed values come in eights, so a run may start only at a multiple of eight after the last.
  for (std::size_t first = 0; first + min_run_values <= values.size();) {
    const std::uint32_t value = values[first];
    std::uint32_t differences = 0;
    for (std::size_t i = 0; i < min_run_values; ++i) {
      differences |= values[first + i] ^ value;
    }
    if (differences != 0) {
      first += 16;
      continue;
    }
    std::size_t end = first + min_run_values;
    while (end < values.size() && values[end] == value) {
      ++end;
    }
    pack_until(first);
    encode_run(value, end - first, width, out);
    first = written = end;
  }
  pack_until(values.size());
}

template <class Word>
void encode_deltas(std::span<const Word> values, Packing packing, io::ByteBuffer& out) {
  put_varint(delta_block_values, out);
  put_varint(delta_block_values / miniblock_values, out);
  put_varint(values.size(), out);
  put_zigzag(values.empty() ? 0 : static_cast<std::make_signed_t<Word>>(values[0]), out);
  for (std::size_t first = 0; first + 1 < values.size(); first += delta_block_values) {
    encode_delta_block(&values[first], std::min(delta_block_values, values.size() - 1 - first),
                       packing, out);
  }
}

template void pack_bits(std::span<const std::uint32_t>, unsigned, io::ByteBuffer&);
template void encode_deltas(std::span<const std::uint32_t>, Packing, io::ByteBuffer&);
template void encode_deltas(std::span<const std::uint64_t>, Packing, io::ByteBuffer&);

} // namespace tailrace::storage
