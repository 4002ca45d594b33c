#pragma once

// The columns of sorted runs. Numbers are kept as their distance from the least, in as few bytes
// as that needs, which about halves the memory that a day takes.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/merge/sorting/run_space.hpp"

namespace tailrace::merge {

struct PackedColumn {
  binlog::Type type;
  std::optional<Place> validity;
  Place values;
  /// For types of up to eight bytes: the bytes that each row takes, perhaps 0, and what to add.
  std::size_t width = 0;
  std::uint64_t base = 0;
  /// For text and arrays.
  Place offsets;
  std::vector<PackedColumn> elements;
  /// Set for text that was left where it lay: `values` is then in this file, and not in the spill.
  const std::function<io::Mapping()>* map_file = nullptr;

  /// Writes the values of rows of a fixed-width type as a ColumnView holds them.
  void unpack(const io::Mapping& spill, std::size_t first, std::size_t count, char* target) const;
  /// Its validity and, unless it is a number or left in a file, its values. Arrays lack their
  /// elements.
  binlog::ColumnView view(const io::Mapping& spill, std::size_t rows) const;
  /// What the text and arrays of the rows before this one take.
  std::uint64_t variable_bytes(const io::Mapping& spill, std::size_t row) const;
};

/// Stores all of plain text but its characters, which stay in the file that `map_file` maps.
PackedColumn leave_text(const binlog::ColumnView& text, const io::Mapping& file,
                        const std::function<io::Mapping()>& map_file, RunSpace& space);

/// Some rows of a packed column.
struct ColumnSlice {
  const PackedColumn* column = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// One thread's means of moving a column's rows. A view that it gives lasts until its next call.
class ColumnMover {
public:
  /// Stores the rows listed, in that order.
  PackedColumn pack(const binlog::ColumnView& column, std::span<const std::uint32_t> rows,
                    RunSpace& space);
  /// The slices one after another. Where some are codes and some text, all become text of
  /// `entries`.
  binlog::ColumnView join(std::span<const ColumnSlice> slices, const io::Mapping& spill,
                          const binlog::ColumnView& entries);
  /// The rows listed, in that order; never dictionary-coded.
  binlog::ColumnView gather(const binlog::ColumnView& column, std::span<const std::uint32_t> rows);

private:
  binlog::ColumnBuffer& empty_buffer(binlog::Type type);
  const std::uint8_t* gather_validity(const binlog::ColumnView& column,
                                      std::span<const std::uint32_t> rows);

  io::ByteBuffer values_;
  io::ByteBuffer flags_;
  io::ByteBuffer bits_;
  binlog::ValidityBuffer validity_;
  std::optional<binlog::ColumnBuffer> buffer_;
};

} // namespace tailrace::merge
