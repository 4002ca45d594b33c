#include "tailrace/merge/sorting/packed_column.hpp"

#include <bit>

#include "tailrace/binlog/narrow_numbers.hpp"
#include "tailrace/merge/sorting/shared_dictionary.hpp"
#include "tailrace/storage/vectorized.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;
using binlog::with_word;

bool is_number(binlog::Type type) {
  return type.is_fixed_width() && binlog::width_bytes(type) <= sizeof(std::uint64_t);
}

/// Looking at all rows is quicker than at the listed ones, unless those are few.
bool are_few(std::span<const std::uint32_t> rows, const ColumnView& column) {
  return rows.size() < column.rows / 8;
}

template <class Word> TAILRACE_VECTORIZED binlog::NumberRange range_in(const ColumnView& column) {
  return binlog::range_of<Word>(column);
}

template <class From, class To>
void gather_words(const char* values, std::span<const std::uint32_t> rows, From base,
                  io::ByteBuffer& out) {
  out.resize(rows.size() * sizeof(To));
  To* target = out.as<To>();
  for (const std::uint32_t row : rows) {
    *target++ = static_cast<To>(io::load<From>(values + (row * sizeof(From))) - base);
  }
}

/// Slices are short and far apart, so the processor does not see the next one coming.
void prefetch(const ColumnSlice& slice, const io::Mapping& spill) {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t max_bytes = 2048;
  const std::size_t width = slice.column->width;
  const char* start = slice.column->values.in(spill) + (slice.first * width);
  for (std::size_t offset = 0; offset < std::min(max_bytes, slice.count * width);
       offset += line_bytes) {
    __builtin_prefetch(start + offset);
  }
}

/// Its validity and offsets.
PackedColumn store_outline(const ColumnView& column, RunSpace& space) {
  PackedColumn packed{.type = column.type};
  binlog::ValidityBuffer validity;
  validity.set_nulls(0, column);
  if (const std::uint8_t* bits = validity.bits(column.rows)) {
    packed.validity = space.put({reinterpret_cast<const char*>(bits), (column.rows + 7) / 8});
  }
  if (!column.type.is_fixed_width()) {
    packed.offsets = space.put(
        {reinterpret_cast<const char*>(column.offsets), (column.rows + 1) * sizeof(std::uint32_t)});
  }
  return packed;
}

PackedColumn store_plainly(const ColumnView& column, RunSpace& space) {
  PackedColumn packed = store_outline(column, space);
  if (column.type.is_fixed_width()) {
    packed.width = binlog::width_bytes(column.type);
    packed.values = space.put({column.values, column.rows * packed.width});
    return packed;
  }
  packed.values =
      space.put({column.values, column.type.is_array ? 0 : column.offsets[column.rows]});
  if (column.type.is_array) {
    packed.elements.push_back(store_plainly(*column.elements, space));
  }
  return packed;
}

} // namespace

PackedColumn leave_text(const ColumnView& text, const io::Mapping& file,
                        const std::function<io::Mapping()>& map_file, RunSpace& space) {
  PackedColumn packed = store_outline(text, space);
  packed.values.offset = static_cast<std::uint64_t>(text.values - file.data.get());
  packed.map_file = &map_file;
  return packed;
}

void PackedColumn::unpack(const io::Mapping& spill, std::size_t first, std::size_t count,
                          char* target) const {
  const char* source = values.in(spill) + (first * width);
  if (!is_number(type)) {
    std::copy_n(source, count * width, target);
    return;
  }
  with_word(binlog::width_bytes(type), [&]<class Word>(Word) {
    binlog::widen_numbers(source, count, {base, width}, reinterpret_cast<Word*>(target));
  });
}

ColumnView PackedColumn::view(const io::Mapping& spill, std::size_t rows) const {
  ColumnView column{.type = type, .rows = rows};
  column.values = map_file == nullptr ? values.in(spill) : nullptr;
  column.validity = validity ? reinterpret_cast<const std::uint8_t*>(validity->in(spill)) : nullptr;
  column.offsets =
      type.is_fixed_width() ? nullptr : reinterpret_cast<const std::uint32_t*>(offsets.in(spill));
  return column;
}

std::uint64_t PackedColumn::variable_bytes(const io::Mapping& spill, std::size_t row) const {
  if (type.is_fixed_width()) {
    return 0;
  }
  // An element costs its levels and its copies while it is encoded.
  constexpr std::uint64_t element_bytes = 16;
  const std::uint32_t offset = view(spill, row).offsets[row];
  return type.is_array ? (offset * element_bytes) + elements[0].variable_bytes(spill, offset)
                       : offset;
}

PackedColumn ColumnMover::pack(const ColumnView& column, std::span<const std::uint32_t> rows,
                               RunSpace& space) {
  if (!is_number(column.type)) {
    return store_plainly(gather(column, rows), space);
  }
  PackedColumn packed{.type = column.type};
  if (gather_validity(column, rows) != nullptr) {
    packed.validity = space.put(bits_.view());
  }
  with_word(binlog::width_bytes(column.type), [&]<class Word>(Word) {
    const bool is_gathered = are_few(rows, column);
    if (is_gathered) {
      gather_words<Word, Word>(column.values, rows, 0, values_);
    }
    const binlog::NumberRange range =
        range_in<Word>({.type = column.type,
                        .rows = is_gathered ? rows.size() : column.rows,
                        .values = is_gathered ? values_.data() : column.values});
    values_.clear();
    packed.base = range.least;
    packed.width = range.width == 0 ? 0 : std::bit_ceil(range.width);
    if (packed.width != 0) {
      with_word(packed.width, [&]<class Narrow>(Narrow) {
        gather_words<Word, Narrow>(column.values, rows, static_cast<Word>(range.least), values_);
      });
    }
  });
  packed.values = space.put(values_.view());
  return packed;
}

ColumnView ColumnMover::join(std::span<const ColumnSlice> slices, const io::Mapping& spill,
                             const ColumnView& entries) {
  const auto plain = std::ranges::find_if(
      slices, [](const ColumnSlice& slice) { return !slice.column->type.is_fixed_width(); });
  const auto view_of = [&](const ColumnSlice& slice) {
    ColumnView view = slice.column->view(spill, slice.count);
    view.validity_offset = slice.first;
    view.offsets += view.offsets != nullptr ? slice.first : 0;
    return view;
  };
  if (plain == slices.end()) {
    const binlog::Type type = slices.front().column->type;
    const std::size_t width = binlog::width_bytes(type);
    std::size_t rows = 0;
    values_.clear();
    validity_.clear();
    for (const ColumnSlice& slice : slices) {
      if (&slice != &slices.back()) {
        prefetch((&slice)[1], spill);
      }
      slice.column->unpack(spill, slice.first, slice.count, values_.extend(slice.count * width));
      validity_.set_nulls(rows, view_of(slice));
      rows += slice.count;
    }
    return {type, rows, validity_.bits(rows), 0, values_.data()};
  }
  binlog::ColumnBuffer& buffer = empty_buffer(plain->column->type);
  for (const ColumnSlice& slice : slices) {
    ColumnView view = view_of(slice);
    ColumnView elements;
    io::Mapping file;
    if (slice.column->map_file != nullptr) {
      file = (*slice.column->map_file)();
      view.values = slice.column->values.in(file);
    } else if (view.type.is_array) {
      elements = slice.column->elements[0].view(spill, view.offsets[view.rows]);
      view.elements = &elements;
    } else if (view.type == code_type) {
      values_.resize(slice.count * sizeof(std::uint32_t));
      slice.column->unpack(spill, slice.first, slice.count, values_.data());
      view = {entries.type,   view.rows,       view.validity,  view.validity_offset,
              entries.values, entries.offsets, values_.data(), sizeof(std::uint32_t),
              entries.rows};
    }
    buffer.append(view);
  }
  return buffer.view();
}

ColumnView ColumnMover::gather(const ColumnView& column, std::span<const std::uint32_t> rows) {
  if (is_number(column.type)) {
    with_word(binlog::width_bytes(column.type),
              [&]<class Word>(Word) { gather_words<Word, Word>(column.values, rows, 0, values_); });
    return {column.type, rows.size(), gather_validity(column, rows), 0, values_.data()};
  }
  binlog::ColumnBuffer& buffer = empty_buffer(column.type);
  buffer.gather(column, rows.data(), rows.size());
  return buffer.view();
}

binlog::ColumnBuffer& ColumnMover::empty_buffer(binlog::Type type) {
  if (!buffer_ || buffer_->type() != type) {
    buffer_.emplace(type);
  }
  buffer_->clear();
  return *buffer_;
}

const std::uint8_t* ColumnMover::gather_validity(const ColumnView& column,
                                                 std::span<const std::uint32_t> rows) {
  if (column.validity == nullptr) {
    return nullptr;
  }
  flags_.resize(column.rows);
  if (are_few(rows, column)) {
    for (const std::uint32_t row : rows) {
      flags_.as<std::int8_t>()[row] = column.is_null(row) ? 0 : -1;
    }
  } else {
    spread_validity(column, flags_.as<std::int8_t>());
  }
  const auto* flags = flags_.as<std::uint8_t>();
  bits_.resize((rows.size() + 63) / 64 * 8);
  auto* bits = bits_.as<std::uint8_t>();
  std::fill_n(bits, bits_.size(), 0xFF);
  unsigned all = 0xFF;
  const auto gather_byte = [&](std::size_t first, std::size_t count) {
    unsigned byte = 0xFFU << count;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) {
      byte |= flags[rows[first + i]] & (1U << i);
    }
    bits[first / 8] = static_cast<std::uint8_t>(byte);
    all &= byte;
  };
  for (std::size_t first = 0; first < rows.size(); first += 8) {
    rows.size() - first >= 8 ? gather_byte(first, 8) : gather_byte(first, rows.size() - first);
  }
  return all != 0xFF ? bits : nullptr;
}

} // namespace tailrace::merge
