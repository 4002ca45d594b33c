#pragma once

// Parquet's integer encodings. Arrow has them too, but it packs a value at a time and always at
// the narrowest width; whole bytes often compress far better, so here the caller chooses.

#include <cstdint>
#include <span>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/io/bytes.hpp"

namespace tailrace::storage {

enum class Packing : std::uint8_t {
  tight,   ///< in as few bits as the values need
  aligned, ///< in 1, 2 or 4 bits or whole bytes, so that the compressor sees values repeat
};

unsigned packed_width(std::uint64_t max_value, Packing packing);

/// Appends `width` bits of each value, lowest first, with zeros up to a multiple of eight values.
/// `Word` is std::uint32_t or std::uint64_t, here and below.
template <class Word>
void pack_bits(std::span<const Word> values, unsigned width, io::ByteBuffer& out);

/// Appends the RLE and bit-packing hybrid, without a length or width in front.
void encode_hybrid(std::span<const std::uint32_t> values, unsigned width, io::ByteBuffer& out);
/// The same for one bit a row, which is set where it is not null.
void encode_validity(const binlog::ColumnView& column, io::ByteBuffer& out);

/// Appends DELTA_BINARY_PACKED.
template <class Word>
void encode_deltas(std::span<const Word> values, Packing packing, io::ByteBuffer& out);

/// Appends the values of what `encode_deltas` wrote. It takes a third of Arrow's time, which has no
/// quick path for wide deltas. Throws an Error for other bytes, or more than `max_values`.
template <class Word>
void decode_deltas(std::string_view bytes, std::size_t max_values, io::ByteBuffer& out);

} // namespace tailrace::storage
