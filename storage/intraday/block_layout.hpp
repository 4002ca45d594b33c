#pragma once

// The fixed parts of a block, shared by its writer and its reader.

#include <cstddef>
#include <cstdint>

namespace tailrace::storage {

inline constexpr std::uint32_t block_magic = 0x4B4C4254; // "TBLK"
inline constexpr std::uint32_t block_version = 1;
/// Every part of a block starts at a multiple of this.
inline constexpr std::size_t block_alignment = 16;

constexpr std::size_t padding_after(std::size_t size) { return -size % block_alignment; }

struct BlockHeader {
  std::uint64_t checksum; ///< of the rest of the header and the column entries
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t first_row;
  std::uint32_t size_bytes;
  std::uint32_t rows;
  std::uint64_t columns;
  std::uint64_t reserved;
};

/// One follows the header for each column, in order of id.
struct ColumnEntry {
  std::uint32_t id;
  std::uint32_t type;
  std::uint32_t offset; ///< from the start of the block
  std::uint32_t size_bytes;
  std::uint64_t checksum; ///< of each part in turn, seeded with that of the part before
  std::int64_t min;
  std::int64_t max;
  std::uint64_t has_nulls;
};

/// The first part of a column, and of an array's elements.
struct ColumnPrefix {
  std::uint32_t has_validity;
  std::uint32_t code_bytes;
  std::uint32_t dictionary_size;
  std::uint32_t last_offset; ///< the bytes of text, or the elements of arrays
};

static_assert(sizeof(BlockHeader) == 48 && sizeof(ColumnEntry) == 48 && sizeof(ColumnPrefix) == 16);

} // namespace tailrace::storage
