#include "tailrace/storage/history/leaf_values.hpp"

#include <bit>

#include "tailrace/binlog/validity_buffer.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;
using binlog::Scalar;

constexpr std::uint8_t max_int64_digits = 18;
constexpr std::size_t max_number_entries = 65536;
/// Numbers that have hardly repeated after this many get no dictionary.
constexpr std::size_t probe_values = 4096;

/// Writes `word_at(row)` for the rows that are not null, and returns how many there are.
template <class Word, class At>
std::size_t collect(const ColumnView& column, io::ByteBuffer& buffer, At word_at) {
  const std::size_t rows = column.rows;
  buffer.resize(rows * sizeof(Word));
  Word* words = buffer.as<Word>();
  if (column.validity == nullptr) {
    for (std::size_t row = 0; row < rows; ++row) {
      words[row] = word_at(row);
    }
    return rows;
  }
  std::size_t count = 0;
  each_valid_row(column, [&](std::size_t row) { words[count++] = word_at(row); });
  return count;
}

} // namespace

Physical physical_type(binlog::Type type) {
  switch (type.scalar) {
  case Scalar::boolean:
    return Physical::boolean;
  case Scalar::float32:
    return Physical::float32;
  case Scalar::float64:
    return Physical::float64;
  case Scalar::string:
  case Scalar::bytes:
    return Physical::text;
  case Scalar::decimal:
    return type.precision <= max_int64_digits ? Physical::int64 : Physical::wide_decimal;
  default:
    return binlog::width_bytes(type.element()) <= 4 ? Physical::int32 : Physical::int64;
  }
}

void LeafValues::load(const ColumnView& column) {
  column_ = column;
  physical_ = physical_type(column.type);
  methods_.clear();
  dictionary_.clear();
  dictionary_size_ = 0;
  text_ends_.clear();
  switch (physical_) {
  case Physical::boolean:
    size_ = collect<std::uint32_t>(column, words_, [&](std::size_t row) {
      return column.at<std::uint8_t>(row) != 0 ? 1U : 0U;
    });
    methods_.emplace_back();
    break;
  case Physical::int32:
  case Physical::float32:
    load_numbers<std::uint32_t>(physical_ == Physical::int32);
    break;
  case Physical::int64:
  case Physical::float64:
    load_numbers<std::uint64_t>(physical_ == Physical::int64);
    break;
  case Physical::wide_decimal:
    size_ = collect<binlog::Int128>(column, words_, [&](std::size_t row) {
      return swap_bytes(column.at<binlog::Int128>(row));
    });
    methods_.emplace_back();
    break;
  case Physical::text:
    load_text();
    break;
  }
}

template <class Word> void LeafValues::load_numbers(bool are_integers) {
  binlog::visit(column_.type.scalar, [&]<class T>(T) {
    if constexpr (!binlog::is_text_v<T>) {
      using Stored = std::conditional_t<std::is_floating_point_v<T>, Word, T>;
      size_ = collect<Word>(column_, words_, [values = column_.values](std::size_t row) {
        return static_cast<Word>(io::load<Stored>(values + (row * sizeof(Stored))));
      });
    }
  });
  if (find_dictionary(words<Word>(0, size_))) {
    methods_ = {{ValueEncoding::dictionary, Packing::tight},
                {ValueEncoding::dictionary, Packing::aligned}};
  }
  if (are_integers && size_ > 0) {
    methods_.push_back({ValueEncoding::deltas, Packing::tight});
    methods_.push_back({ValueEncoding::deltas, Packing::aligned});
  }
  methods_.emplace_back();
}

template <class Word> bool LeafValues::find_dictionary(std::span<const Word> values) {
  const std::size_t limit = std::min(max_number_entries, values.size() / 2);
  if (limit == 0) {
    return false;
  }
  slots_.assign(std::bit_ceil(2 * limit), 0);
  const auto shift = static_cast<unsigned>(std::countl_zero(slots_.size() - 1));
  const std::size_t mask = slots_.size() - 1;
  dictionary_.resize(limit * sizeof(Word));
  codes_.resize(values.size() * sizeof(std::uint32_t));
  Word* entries = dictionary_.as<Word>();
  auto* codes = codes_.as<std::uint32_t>();
  std::uint32_t* slots = slots_.data();
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t value = values[i];
    std::size_t slot = ((value ^ (value >> 32U)) * 0x9E3779B97F4A7C15U) >> shift;
    while (slots[slot] != 0 && entries[slots[slot] - 1] != value) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] == 0) {
      if (count == limit || (count == probe_values && i < probe_values * 101 / 100)) {
        return false;
      }
      entries[count] = values[i];
      slots[slot] = ++count;
    }
    codes[i] = slots[slot] - 1;
  }
  dictionary_size_ = count;
  dictionary_.resize(count * sizeof(Word));
  return true;
}

void LeafValues::load_text() {
  const ColumnView& column = column_;
  if (column.codes != nullptr && column.dictionary_size <= (column.rows + 1) / 2) {
    size_ = collect<std::uint32_t>(column, codes_,
                                   [column](std::size_t row) { return column.code(row); });
    if (size_ > 0) {
      dictionary_size_ = column.dictionary_size;
      for (std::size_t entry = 0; entry < dictionary_size_; ++entry) {
        dictionary_.put_text(column.entry(entry));
      }
      methods_ = {{ValueEncoding::dictionary, Packing::tight},
                  {ValueEncoding::dictionary, Packing::aligned}};
      return;
    }
  }
  const bool is_dense = column.codes == nullptr && column.validity == nullptr;
  words_.clear();
  text_copy_.clear();
  text_ends_.push_back(0);
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (!column.is_null(row)) {
      const auto text = column.at<std::string_view>(row);
      words_.put(static_cast<std::uint32_t>(text.size()));
      text_ends_.push_back(text_ends_.back() + text.size());
      text_copy_.append(is_dense ? std::string_view() : text);
    }
  }
  size_ = text_ends_.size() - 1;
  text_ = is_dense && size_ > 0 ? std::string_view(column.entry(0).data(), text_ends_.back())
                                : text_copy_.view();
  methods_.push_back({size_ > 0 ? ValueEncoding::delta_lengths : ValueEncoding::plain});
}

void LeafValues::encode(Method method, std::size_t first, std::size_t count,
                        io::ByteBuffer& out) const {
  const bool is_narrow = physical_ == Physical::int32 || physical_ == Physical::float32;
  switch (method.encoding) {
  case ValueEncoding::dictionary: {
    const unsigned width = std::max(1U, packed_width(dictionary_size_ - 1, method.packing));
    out.put(static_cast<std::uint8_t>(width));
    encode_hybrid({codes_.as<std::uint32_t>() + first, count}, width, out);
    break;
  }
  case ValueEncoding::deltas:
    is_narrow ? encode_deltas(words<std::uint32_t>(first, count), method.packing, out)
              : encode_deltas(words<std::uint64_t>(first, count), method.packing, out);
    break;
  case ValueEncoding::delta_lengths:
    encode_deltas(words<std::uint32_t>(first, count), method.packing, out);
    out.append(text_.substr(text_ends_[first], text_ends_[first + count] - text_ends_[first]));
    break;
  case ValueEncoding::plain:
    if (physical_ == Physical::boolean) {
      pack_bits(words<std::uint32_t>(first, count), 1, out);
    } else {
      const std::size_t wide = physical_ == Physical::wide_decimal ? 16 : 8;
      const std::size_t width = is_narrow ? 4 : wide;
      out.append({words_.data() + (first * width), count * width});
    }
    break;
  }
}

} // namespace tailrace::storage
