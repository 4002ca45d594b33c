#include "tailrace/merge/row_hashes.hpp"

#include "tailrace/io/checksum.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;

/// One-to-one in each argument, so that no single changed value goes unnoticed.
std::uint64_t combine(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29U);
}

template <class HashAt>
void add_each(const ColumnView& view, std::span<std::uint64_t> hashes, HashAt hash_at) {
  const ColumnView column = view; // a copy that the stores cannot alias
  for (std::size_t row = 0; row < column.rows; ++row) {
    hashes[row] = column.is_null(row) ? combine(~hashes[row], hashes[row] >> 7U)
                                      : combine(hashes[row], hash_at(row));
  }
}

void add_column(const ColumnView& column, std::span<std::uint64_t> hashes);

std::vector<std::uint64_t> hash_values(const ColumnView& column) {
  std::vector<std::uint64_t> hashes(column.rows, 1);
  add_column(column, hashes);
  return hashes;
}

void add_column(const ColumnView& column, std::span<std::uint64_t> hashes) {
  if (column.type.is_array) {
    add_each(column, hashes, [&](std::size_t row) {
      const std::vector<std::uint64_t> elements = hash_values(column.array_at(row));
      return io::checksum(
          {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof elements[0]});
    });
  } else if (column.codes != nullptr && column.dictionary_size < column.rows) {
    std::vector<std::uint64_t> entries(column.dictionary_size);
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      entries[entry] = io::checksum(column.entry(entry));
    }
    add_each(column, hashes, [&](std::size_t row) { return entries[column.code(row)]; });
  } else {
    binlog::visit(column.type.scalar, [&]<class T>(T) {
      add_each(column, hashes, [&](std::size_t row) {
        if constexpr (sizeof(T) > sizeof(std::uint64_t)) {
          return io::checksum(column.bytes_at(row));
        } else {
          std::uint64_t bits = 0;
          std::memcpy(&bits, column.values + (row * sizeof(T)), sizeof(T));
          return bits;
        }
      });
    });
  }
}

} // namespace

std::vector<std::uint64_t> hash_rows(std::span<const storage::MappedColumn> columns,
                                     std::size_t rows) {
  std::vector<std::uint64_t> hashes(rows, 1);
  for (const storage::MappedColumn& column : columns) {
    add_column(column.view, hashes);
  }
  // Hashes are summed, so the last column's must be spread as well as the others'.
  for (std::uint64_t& hash : hashes) {
    hash = combine(hash, 0);
  }
  return hashes;
}

} // namespace tailrace::merge
