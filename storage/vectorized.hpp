#pragma once

#include "tailrace/binlog/column_view.hpp"

/// Compiles a function a second time for AVX2 and BMI2; the loader picks the one that the processor
/// runs. ThreadSanitizer cannot run that choice, which happens before it starts.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TAILRACE_VECTORIZED [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define TAILRACE_VECTORIZED
#endif

namespace tailrace::storage {

/// Turns validity bits into bytes that vector code can mask with: all ones for a value, and zero
/// for a null. It writes up to a multiple of eight.
inline void spread_validity(const binlog::ColumnView& column, std::int8_t* flags) {
  const std::size_t shift = column.validity_offset % 8;
  const std::uint8_t* bits = column.validity + (column.validity_offset / 8);
  for (std::size_t row = 0; row < column.rows; row += 8, ++bits) {
    const bool spans_bytes = shift + std::min<std::size_t>(8, column.rows - row) > 8;
    const std::uint64_t eight = ((bits[0] | (spans_bytes ? bits[1] << 8U : 0)) >> shift) & 0xFF;
    const std::uint64_t own_bits = (eight * 0x0101'0101'0101'0101U) & 0x8040'2010'0804'0201U;
    const std::uint64_t ones = ((own_bits + 0x7F7F'7F7F'7F7F'7F7FU) >> 7U) & 0x0101'0101'0101'0101U;
    io::store(flags + row, ones * 0xFF);
  }
}

} // namespace tailrace::storage
