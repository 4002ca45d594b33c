#include "tailrace/storage/history/page_encoding.hpp"

#include <array>
#include <bit>
#include <limits>

#include "tailrace/binlog/validity_buffer.hpp"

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

void encode_run(std::uint32_t value, std::size_t count, unsigned width, io::ByteBuffer& out) {
  put_varint(count << 1U, out);
  io::store(out.extend((width + 7) / 8), value);
}

/// Starts bit-packed values, which come in eights.
void start_packed(std::size_t count, io::ByteBuffer& out) {
  put_varint((((count + 7) / 8) << 1U) | 1U, out);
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

std::uint64_t get_varint(io::ByteReader& in) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = in.get<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      break;
    }
  }
  return value;
}

std::uint64_t get_zigzag(io::ByteReader& in) {
  const std::uint64_t value = get_varint(in);
  return (value >> 1U) ^ (0 - (value & 1U));
}

/// Writes a whole miniblock's values and returns the last. It reads up to 16 bytes past them.
template <class Word>
Word decode_miniblock(const char* bits, std::size_t width, Word min, Word value, char* target) {
  const std::uint64_t mask = width == 0 ? 0 : ~std::uint64_t{0} >> (64 - width);
  const auto each = [&]<class Window>(Window) {
    for (std::size_t i = 0; i < miniblock_values; ++i) {
      const auto delta =
          static_cast<std::uint64_t>(io::load<Window>(bits + (i * width / 8)) >> (i * width % 8));
      value += static_cast<Word>(delta & mask) + min;
      io::store(target + (i * sizeof value), value);
    }
  };
  width <= 56 ? each(std::uint64_t{}) : each(binlog::Int128{});
  return value;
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

void encode_hybrid(std::span<const std::uint32_t> values, unsigned width, io::ByteBuffer& out) {
  std::size_t written = 0;
  const auto pack_until = [&](std::size_t end) {
    if (end > written) {
      start_packed(end - written, out);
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

void encode_validity(const binlog::ColumnView& column, io::ByteBuffer& out) {
  binlog::ValidityBuffer validity;
  validity.set_nulls(0, column);
  const auto* bits = reinterpret_cast<const char*>(validity.bits(column.rows));
  if (bits == nullptr) {
    encode_run(1, column.rows, 1, out);
    return;
  }
  std::size_t written = 0;
  const auto pack_until = [&](std::size_t end) {
    if (end > written) {
      start_packed(end - written, out);
      out.append({bits + (written / 8), (end - written + 7) / 8});
    }
  };
  const auto word_at = [&](std::size_t row) { return io::load<std::uint64_t>(bits + (row / 8)); };
  for (std::size_t first = 0, end = 64; end <= column.rows; first = end, end += 64) {
    if (const std::uint64_t word = word_at(first); word == 0 || ~word == 0) {
      while (end + 64 <= column.rows && word_at(end) == word) {
        end += 64;
      }
      pack_until(first);
      encode_run(word & 1U, end - first, 1, out);
      written = end;
    }
  }
  pack_until(column.rows);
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

template <class Word>
void decode_deltas(std::string_view bytes, std::size_t max_values, io::ByteBuffer& out) {
  constexpr std::size_t miniblocks = delta_block_values / miniblock_values;
  constexpr std::size_t overread_bytes = 16;
  io::ByteReader in(bytes);
  const std::uint64_t block_values = get_varint(in);
  const bool is_ours = get_varint(in) == miniblocks && block_values == delta_block_values;
  const std::uint64_t count = get_varint(in);
  if (!is_ours || count > max_values) {
    throw Error("a page of deltas has an unknown layout");
  }
  auto value = static_cast<Word>(get_zigzag(in));
  const std::size_t start = out.size();
  char* target = out.extend((count + miniblock_values) * sizeof value);
  io::store(target, value);
  std::array<char, (miniblock_values * sizeof value) + overread_bytes> padded{};
  for (std::size_t done = 1; done < count;) {
    const auto min = static_cast<Word>(get_zigzag(in));
    const auto widths = in.get<std::array<std::uint8_t, miniblocks>>();
    for (std::size_t i = 0; i < miniblocks && done < count; ++i, done += miniblock_values) {
      const std::size_t width = std::min<std::size_t>(widths[i], 8 * sizeof value);
      const std::string_view bits = in.take(width * miniblock_values / 8);
      const bool is_at_end = in.rest().size() < overread_bytes;
      if (is_at_end) {
        std::ranges::copy(bits, padded.begin());
      }
      value = decode_miniblock(is_at_end ? padded.data() : bits.data(), width, min, value,
                               target + (done * sizeof value));
    }
  }
  out.resize(start + (count * sizeof value));
}

template void decode_deltas<std::uint32_t>(std::string_view, std::size_t, io::ByteBuffer&);
template void decode_deltas<std::uint64_t>(std::string_view, std::size_t, io::ByteBuffer&);
template void pack_bits(std::span<const std::uint32_t>, unsigned, io::ByteBuffer&);
template void encode_deltas(std::span<const std::uint32_t>, Packing, io::ByteBuffer&);
template void encode_deltas(std::span<const std::uint64_t>, Packing, io::ByteBuffer&);

} // namespace tailrace::storage
