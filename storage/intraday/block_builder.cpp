#include "tailrace/storage/intraday/block_builder.hpp"

#include <array>
#include <deque>
#include <numeric>

#include "tailrace/storage/intraday/block_layout.hpp"
#include "tailrace/storage/valid_text.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

constexpr std::size_t max_dictionary_bytes = 384 << 10;
constexpr std::size_t max_dictionary_entries = 32768;
/// How often the dictionary's size is looked at.
constexpr std::size_t coding_step_rows = 2048;
constexpr unsigned blocks_before_coding_again = 7;
/// A block is closed once it has this much.
constexpr std::size_t full_block_bytes = 8 << 20;

/// Then all its entries fit in the codes that a block's dictionary has left.
bool has_small_dictionary(const ColumnView& column) {
  return column.codes != nullptr && column.code_bytes <= 2 &&
         column.dictionary_size <= std::min(column.rows, max_dictionary_entries);
}

template <class T> std::string_view bytes_of(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

/// Lists the parts of a block where they lie in memory, so that one call writes them uncopied.
class PartList {
public:
  std::vector<std::string_view> parts = {""}; // the first is kept for the header
  std::uint64_t size_bytes = 0;

  /// Returns the column's checksum.
  std::uint64_t add_column(const ColumnView& column, std::uint64_t checksum = 0) {
    const auto add = [&](std::string_view bytes) {
      static constexpr std::array<char, block_alignment> zeros{};
      checksum = io::checksum(bytes, checksum);
      parts.push_back(bytes);
      if (const std::size_t padding = padding_after(bytes.size()); padding != 0) {
        parts.emplace_back(zeros.data(), padding);
      }
      size_bytes += bytes.size() + padding_after(bytes.size());
    };
    const bool is_fixed = column.type.is_fixed_width();
    const std::size_t entries = column.codes != nullptr ? column.dictionary_size : column.rows;
    const ColumnPrefix& prefix = prefixes_.emplace_back(
        column.validity != nullptr ? 1U : 0U, static_cast<std::uint32_t>(column.code_bytes),
        static_cast<std::uint32_t>(column.dictionary_size), is_fixed ? 0 : column.offsets[entries]);
    add(bytes_of(&prefix));
    if (column.validity != nullptr) {
      add(bytes_of(column.validity, (column.rows + 63) / 64 * 8));
    }
    if (is_fixed) {
      add({column.values, column.rows * width_bytes(column.type)});
      return checksum;
    }
    if (column.codes != nullptr) {
      add({column.codes, column.rows * column.code_bytes});
    }
    add(bytes_of(column.offsets, entries + 1));
    if (column.type.is_array) {
      return add_column(*column.elements, checksum);
    }
    add({column.values, prefix.last_offset});
    return checksum;
  }

private:
  std::deque<ColumnPrefix> prefixes_;
};

} // namespace

ColumnBuilder::ColumnBuilder(const schema::Column& column)
    : may_code_(column.type.is_text() && column.uses_symbol_table), is_coded_(may_code_),
      plain_(column.type),
      dictionary_(may_code_ ? column.type : binlog::Type{binlog::Scalar::bytes}) {}

std::size_t ColumnBuilder::size_bytes() const {
  return is_coded_ ? codes_.size() + dictionary_.size_bytes() : plain_.size_bytes();
}

void ColumnBuilder::clear() {
  plain_blocks_ -= plain_blocks_ > 0 ? 1 : 0;
  is_coded_ = may_code_ && plain_blocks_ == 0;
  plain_.clear();
  validity_.clear();
  codes_.clear();
  narrow_codes_.clear();
  if (may_code_) {
    dictionary_.clear();
  }
}

void ColumnBuilder::append(const ColumnView& values) {
  std::size_t done = 0;
  while (is_coded_ && done < values.rows) {
    const std::size_t count =
        std::min(has_small_dictionary(values) ? values.rows : coding_step_rows, values.rows - done);
    append_coded(values.slice(done, count));
    done += count;
    if (dictionary_.size() > max_dictionary_entries ||
        (dictionary_.size_bytes() > max_dictionary_bytes && dictionary_.size() > rows() / 4)) {
      plain_.append(view());
      is_coded_ = false;
      plain_blocks_ = blocks_before_coding_again + 1;
    }
  }
  plain_.append(values.slice(done, values.rows - done));
}

void ColumnBuilder::append_coded(const ColumnView& values) {
  validity_.set_nulls(rows(), values);
  auto* codes = reinterpret_cast<std::uint16_t*>(codes_.extend(2 * values.rows));
  if (values.codes == nullptr) {
    dictionary_.ids_of(values, codes);
  } else if (has_small_dictionary(values)) {
    values.code_bytes == 1 ? translate<std::uint8_t>(values, codes)
                           : translate<std::uint16_t>(values, codes);
  } else {
    for (std::size_t row = 0; row < values.rows; ++row) {
      codes[row] = static_cast<std::uint16_t>(
          values.is_null(row) ? 0 : dictionary_.id_of(values.at<std::string_view>(row)));
    }
  }
}

// A block's dictionary has only entries that its rows use.
template <class Code>
void ColumnBuilder::translate(const ColumnView column, std::uint16_t* __restrict codes) {
  const std::size_t entries = column.dictionary_size;
  translations_.assign(entries + 1, 0);
  std::uint16_t* table = translations_.data();
  // Nulls take the place past the last entry.
  const bool has_nulls = column.validity != nullptr;
  const auto code_at = [&](std::size_t row) {
    return io::load<Code>(column.codes + (row * sizeof(Code)));
  };
  if (has_nulls) {
    each_flagged_stretch(column, [&](std::size_t first, std::size_t count, const auto& flags) {
      for (std::size_t row = 0; row < count; ++row) {
        codes[first + row] = static_cast<std::uint16_t>((code_at(first + row) & flags[row]) |
                                                        (entries & ~flags[row]));
      }
    });
  }
  const auto each_place = [&](std::size_t first, std::size_t end, auto take) {
    for (std::size_t row = first; has_nulls && row < end; ++row) {
      take(row, codes[row]);
    }
#pragma GCC unroll 4
    for (std::size_t row = has_nulls ? end : first; row < end; ++row) {
      take(row, code_at(row));
    }
  };
  // A few entries are soon all seen.
  const std::size_t look_rows = 16 * (entries + 1);
  bool are_all_used = false;
  for (std::size_t first = 0; first < column.rows && !are_all_used; first += look_rows) {
    each_place(first, std::min(first + look_rows, column.rows),
               [&](std::size_t, std::size_t place) { table[place] = 1; });
    are_all_used = std::find(table, table + entries, 0) == table + entries;
  }
  table[entries] = 0;
  if (are_all_used) {
    dictionary_.ids_of(column.dictionary(), table);
  }
  for (std::size_t entry = 0; !are_all_used && entry < entries; ++entry) {
    table[entry] =
        static_cast<std::uint16_t>(table[entry] != 0 ? dictionary_.id_of(column.entry(entry)) : 0);
  }
  each_place(0, column.rows,
             [&](std::size_t row, std::size_t place) { codes[row] = table[place]; });
}

ColumnView ColumnBuilder::view() {
  if (!is_coded_) {
    return plain_.view();
  }
  ColumnView column = dictionary_.entries();
  column.dictionary_size = column.rows;
  column.rows = rows();
  column.validity = validity_.bits(column.rows);
  column.code_bytes = binlog::code_bytes_for(column.dictionary_size);
  if (const std::size_t done = narrow_codes_.size(); column.code_bytes == 1) {
    narrow_codes_.resize(column.rows);
    std::copy(codes_.as<std::uint16_t>() + done, codes_.as<std::uint16_t>() + column.rows,
              narrow_codes_.as<std::uint8_t>() + done);
  }
  column.codes = column.code_bytes == 1 ? narrow_codes_.data() : codes_.data();
  return column;
}

void BlockBuilder::reset(const std::vector<schema::Column>& columns) {
  const auto is_same = [](const schema::Column& a, const schema::Column& b) {
    return a.id == b.id && a.type == b.type && a.uses_symbol_table == b.uses_symbol_table;
  };
  if (!std::ranges::equal(columns, columns_, is_same)) {
    columns_ = columns;
    builders_.clear();
    builders_.reserve(columns.size());
    for (const schema::Column& column : columns) {
      builders_.emplace_back(column);
    }
  }
  clear();
}

void BlockBuilder::clear() {
  rows_ = 0;
  for (ColumnBuilder& builder : builders_) {
    if (builder.rows() > 0) {
      builder.clear();
    }
  }
}

std::size_t BlockBuilder::size_bytes() const {
  return std::accumulate(
      builders_.begin(), builders_.end(), std::size_t{0},
      [](std::size_t sum, const ColumnBuilder& builder) { return sum + builder.size_bytes(); });
}

bool BlockBuilder::has_room_for(std::size_t rows) const {
  return rows_ + rows <= max_block_rows && size_bytes() < full_block_bytes;
}

void BlockBuilder::append(std::size_t column, const ColumnView& values) {
  TAILRACE_ASSERT(column < columns_.size() && values.type == columns_[column].type);
  TAILRACE_ASSERT(builders_[column].rows() == rows_ && rows_ + values.rows <= max_block_rows);
  builders_[column].append(with_valid_utf8(values).view);
}

void BlockBuilder::end_batch(std::size_t rows) {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (builders_[column].rows() == rows_) {
      append(column, map_column(std::nullopt, rows, columns_[column].type).view);
    }
    TAILRACE_ASSERT(builders_[column].rows() == rows_ + rows);
  }
  rows_ += rows;
}

void BlockBuilder::append(const Block& block) {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    append(column, block.column(columns_[column]).view);
  }
  end_batch(block.rows());
}

MappedColumn BlockBuilder::column(const schema::Column& column) {
  const auto found = std::ranges::find(columns_, column.id, &schema::Column::id);
  std::optional<ColumnView> view;
  if (found != columns_.end()) {
    view = builders_[static_cast<std::size_t>(found - columns_.begin())].view();
  }
  const bool is_all_null = view && view->codes != nullptr && view->dictionary_size == 0;
  return map_column(is_all_null ? std::nullopt : view, rows_, column.type);
}

std::uint64_t BlockBuilder::write_to(io::File& file, std::uint64_t offset,
                                     std::uint64_t first_row) {
  TAILRACE_ASSERT(rows_ > 0);
  PartList list;
  std::vector<ColumnEntry> entries;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const ColumnView view = builders_[column].view();
    if (const Bounds bounds = bounds_of(view); bounds.has_values()) {
      const std::uint64_t start = list.size_bytes;
      const std::uint64_t checksum = list.add_column(view);
      entries.push_back({columns_[column].id, view.type.code(), static_cast<std::uint32_t>(start),
                         static_cast<std::uint32_t>(list.size_bytes - start), checksum, bounds.min,
                         bounds.max, bounds.has_nulls ? 1U : 0U});
    }
  }
  const std::size_t header_bytes = sizeof(BlockHeader) + (entries.size() * sizeof(ColumnEntry));
  const std::uint64_t size = header_bytes + list.size_bytes;
  if (size > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("one frame makes more than 4 GiB of columns", file.path().string());
  }
  std::ranges::sort(entries, {}, &ColumnEntry::id);
  io::ByteBuffer header;
  header.put(BlockHeader{0, block_magic, block_version, first_row, static_cast<std::uint32_t>(size),
                         static_cast<std::uint32_t>(rows_), entries.size(), 0});
  for (ColumnEntry& entry : entries) {
    entry.offset += static_cast<std::uint32_t>(header_bytes);
    header.put(entry);
  }
  io::store(header.data(), io::checksum(header.view().substr(8)));
  list.parts.front() = header.view();
  file.write_parts_at(offset, list.parts.data(), list.parts.size());
  return size;
}

} // namespace tailrace::storage
