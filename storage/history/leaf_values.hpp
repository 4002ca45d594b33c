#pragma once

// The values of a column chunk as Parquet stores them, and the ways in which they can be encoded.

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/storage/history/page_encoding.hpp"

namespace tailrace::storage {

enum class Physical : std::uint8_t { boolean, int32, int64, float32, float64, text, wide_decimal };

/// Of the type, or of its elements.
Physical physical_type(binlog::Type type);

/// Parquet's wide decimals are big-endian.
inline binlog::Int128 swap_bytes(binlog::Int128 value) {
  const binlog::Int128 high = std::byteswap(static_cast<std::int64_t>(value));
  return (high << 64) | std::byteswap(static_cast<std::uint64_t>(value >> 64));
}

enum class ValueEncoding : std::uint8_t { plain, dictionary, deltas, delta_lengths };

struct Method {
  ValueEncoding encoding = ValueEncoding::plain;
  Packing packing = Packing::tight;
};

/// The values that are not null of a column that is no array. It keeps its memory between columns.
class LeafValues {
public:
  /// The column must stay valid while this is used.
  void load(const binlog::ColumnView& column);

  std::size_t size() const { return size_; }
  /// Those that suit the values and that every common reader knows, the quickest to read first.
  const std::vector<Method>& methods() const { return methods_; }
  /// The bytes of the first `count` values of plain text; otherwise 0.
  std::size_t text_bytes(std::size_t count) const {
    return text_ends_.empty() ? 0 : text_ends_[count];
  }

  void encode(Method method, std::size_t first, std::size_t count, io::ByteBuffer& out) const;
  /// For a method with a dictionary: its entries, plainly encoded.
  std::string_view dictionary() const { return dictionary_.view(); }
  std::size_t dictionary_size() const { return dictionary_size_; }

private:
  template <class Word> void load_numbers(bool are_integers);
  template <class Word> bool find_dictionary(std::span<const Word> values);
  void load_text();
  template <class Word> std::span<const Word> words(std::size_t first, std::size_t count) const {
    return {words_.as<Word>() + first, count};
  }

  binlog::ColumnView column_;
  Physical physical_ = Physical::int64;
  std::size_t size_ = 0;
  std::vector<Method> methods_;
  /// Numbers in Parquet's width, or the lengths of plain text.
  io::ByteBuffer words_;
  io::ByteBuffer codes_;
  io::ByteBuffer dictionary_;
  std::size_t dictionary_size_ = 0;
  std::vector<std::uint32_t> slots_;
  std::string_view text_;
  io::ByteBuffer text_copy_;
  std::vector<std::size_t> text_ends_;
};

} // namespace tailrace::storage
