#pragma once

#include <arrow/c/abi.h>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tailrace/binlog/column_view.hpp"

namespace tailrace::ingest {

/// An entry of an array's first buffer after the validity: a value, a code or an offset.
template <class T> T arrow_slot(const ArrowArray& array, std::int64_t slot) {
  return io::load<T>(static_cast<const char*>(array.buffers[1]) + (slot * sizeof(T)));
}

inline bool arrow_bit(const ArrowArray& array, int buffer, std::int64_t slot) {
  const auto bit = static_cast<std::uint64_t>(slot);
  return ((static_cast<const std::uint8_t*>(array.buffers[buffer])[bit / 8] >> (bit % 8)) & 1U) !=
         0;
}

/// A view is a size and then twelve bytes, or else a prefix, a buffer's number and an offset.
inline std::string_view arrow_view(const ArrowArray& array, std::int64_t slot) {
  const auto word = [&](int index) { return arrow_slot<std::uint32_t>(array, (4 * slot) + index); };
  const auto buffer = [&](std::size_t index) {
    return static_cast<const char*>(array.buffers[index]);
  };
  return {word(0) <= 12 ? buffer(1) + (16 * slot) + 4 : buffer(2 + word(2)) + word(3), word(0)};
}

/// Rows picked from an array of Arrow's C data interface, whatever its layout and with any
/// dictionary looked through. It owns nothing but the list of rows, and trusts the array to be
/// valid.
class ArrowColumn {
public:
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    decimal,
    floating,
    string,
    binary,
    date,
    time,
    timestamp,
    list,
    other
  };

  /// What an Arrow format string says.
  struct Format {
    explicit Format(std::string_view format);

    std::string_view text;
    Kind kind = Kind::other;
    /// Of a value or an offset; or the size of each entry when that is fixed.
    std::size_t width = 0;
    int precision = 0;
    int scale = 0;
    std::int64_t nanos_per_unit = 1;
    bool has_zone = false;
  };

  ArrowColumn(const ArrowSchema& schema, const ArrowArray& array, std::int64_t first,
              std::size_t rows);

  /// The same rows without a copy, when they are laid out just as `type` is.
  static std::optional<binlog::ColumnView> view(const ArrowSchema& schema, const ArrowArray& array,
                                                std::int64_t first, std::size_t rows,
                                                binlog::Type type);

  const Format& format() const { return format_; }
  std::size_t rows() const { return slots_.size(); }
  bool is_null(std::size_t row) const { return slots_[row] < 0; }
  /// The column type that holds any value of this one, if there is one.
  std::optional<binlog::Type> natural_type() const;

  /// A Boolean, integer or decimal, or a date or time in its own unit.
  binlog::Int128 integer(std::size_t row) const;
  double floating(std::size_t row) const;
  std::string_view bytes(std::size_t row) const;
  /// The elements of one list.
  ArrowColumn elements(std::size_t row) const;

private:
  std::int64_t entry_start(std::int64_t slot) const;
  void mark_nulls();

  const ArrowSchema* schema_;
  const ArrowArray* array_;
  Format format_;
  /// Each row's place in the array's buffers, or -1 for a null.
  std::vector<std::int64_t> slots_;
};

} // namespace tailrace::ingest
