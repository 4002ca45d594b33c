#include "tailrace/query/sql/vectors.hpp"

#include <array>
#include <bit>

#include "tailrace/binlog/validity_buffer.hpp"
#include "tailrace/ingest/files/cell_text.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnView;
using binlog::Scalar;
using duckdb::FlatVector;
using duckdb::LogicalType;
using duckdb::string_t;
using duckdb::Vector;

void copy_rows(const ColumnView& column, Vector& target, RowSpan rows);

void copy_nulls(const ColumnView& column, Vector& target, RowSpan rows) {
  if (column.validity == nullptr || rows.count == 0) {
    return;
  }
  duckdb::ValidityMask& mask = FlatVector::Validity(target);
  mask.EnsureWritable();
  if (const std::size_t bit = column.validity_offset + rows.first;
      rows.listed == nullptr && bit % 8 == 0) {
    std::memcpy(mask.GetData(), column.validity + (bit / 8), (rows.count + 7) / 8);
    return;
  }
  for (std::size_t i = 0; i < rows.count; ++i) {
    mask.GetData()[i / 64] &= ~(std::uint64_t{column.is_null(rows[i])} << (i % 64));
  }
}

template <class From, class To>
void copy_numbers(const char* values, To* __restrict target, RowSpan rows) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    target[i] = static_cast<To>(io::load<From>(values + (rows[i] * sizeof(From))));
  }
}

template <class From, class To>
void copy_numbers(const ColumnView& column, Vector& target, RowSpan rows) {
  copy_numbers<From>(column.values, reinterpret_cast<To*>(FlatVector::GetData(target)), rows);
}

/// DuckDB keeps a decimal in the narrowest integer that holds its digits.
void copy_decimals(const ColumnView& column, Vector& target, RowSpan rows) {
  using binlog::Int128;
  switch (target.GetType().InternalType()) {
  case duckdb::PhysicalType::INT16:
    return copy_numbers<Int128, std::int16_t>(column, target, rows);
  case duckdb::PhysicalType::INT32:
    return copy_numbers<Int128, std::int32_t>(column, target, rows);
  case duckdb::PhysicalType::INT64:
    return copy_numbers<Int128, std::int64_t>(column, target, rows);
  default:
    // Its 128-bit integer has our bytes, but is aligned to only 8.
    return copy_numbers<std::array<char, 16>, std::array<char, 16>>(column, target, rows);
  }
}

/// Half a surrogate pair is no character, and reads as U+FFFD.
string_t character_text(std::uint16_t unit) {
  const std::string text = ingest::character_text(unit);
  return {text.data(), static_cast<std::uint32_t>(text.size())};
}

/// What `string_t`'s constructor makes, without its calls of `memset` and `memcpy` for short text.
string_t text_in_place(std::string_view text) {
  static_assert(sizeof(string_t) == 16 && string_t::INLINE_LENGTH == 12);
  const std::uint64_t head = text.size() | (io::load_short(text) << 32U);
  const std::uint64_t rest =
      text.size() > string_t::INLINE_LENGTH
          ? reinterpret_cast<std::uintptr_t>(text.data())
          : io::load_short(text.substr(std::min<std::size_t>(4, text.size())));
  return std::bit_cast<string_t>(std::array{head, rest});
}

void copy_text(const ColumnView& column, Vector& target, RowSpan rows) {
  auto* texts = FlatVector::GetData<string_t>(target);
  for (std::size_t i = 0; i < rows.count; ++i) {
    if (const std::size_t row = rows[i]; column.is_null(row)) {
      texts[i] = string_t("", 0);
    } else if (column.type.scalar == Scalar::character) {
      texts[i] = character_text(column.at<std::uint16_t>(row));
    } else {
      texts[i] = text_in_place(column.at<std::string_view>(row));
    }
  }
}

void copy_arrays(const ColumnView& column, Vector& target, RowSpan rows) {
  auto* entries = FlatVector::GetData<duckdb::list_entry_t>(target);
  std::vector<std::uint32_t> elements;
  for (std::size_t i = 0; i < rows.count; ++i) {
    entries[i].offset = elements.size();
    if (const std::size_t row = rows[i]; !column.is_null(row)) {
      for (std::uint32_t next = column.offsets[row]; next < column.offsets[row + 1]; ++next) {
        elements.push_back(next);
      }
    }
    entries[i].length = elements.size() - entries[i].offset;
  }
  duckdb::ListVector::Reserve(target, elements.size());
  duckdb::ListVector::SetListSize(target, elements.size());
  copy_rows(*column.elements, duckdb::ListVector::GetEntry(target),
            {0, elements.size(), elements.data()});
}

void copy_rows(const ColumnView& column, Vector& target, RowSpan rows) {
  copy_nulls(column, target, rows);
  if (column.type.is_array) {
    copy_arrays(column, target, rows);
  } else if (target.GetType().InternalType() == duckdb::PhysicalType::VARCHAR) {
    copy_text(column, target, rows);
  } else if (column.type.scalar == Scalar::decimal) {
    copy_decimals(column, target, rows);
  } else {
    binlog::visit(column.type.scalar,
                  [&]<class T>(T) { copy_numbers<T, T>(column, target, rows); });
  }
}

/// Whether DuckDB can read the values where they lie.
bool has_same_layout(const ColumnView& column, const Vector& target) {
  const std::size_t width = binlog::width_bytes(column.type);
  return width == duckdb::GetTypeIdSize(target.GetType().InternalType()) &&
         reinterpret_cast<std::uintptr_t>(column.values) % width == 0;
}

template <class Code>
void copy_codes(const ColumnView& column, duckdb::sel_t* codes, RowSpan rows) {
  if (rows.listed == nullptr) {
    copy_numbers<Code>(column.codes + (rows.first * sizeof(Code)), codes, {0, rows.count});
  } else {
    copy_numbers<Code>(column.codes, codes, rows);
  }
  const auto null_code = static_cast<duckdb::sel_t>(column.dictionary_size);
  if (column.validity != nullptr && rows.listed == nullptr) {
    const auto mark = [=](std::size_t first, std::size_t count, const auto& flags) {
      for (std::size_t i = 0; i < count; ++i) {
        codes[first + i] = (codes[first + i] & flags[i]) | (null_code & ~flags[i]);
      }
    };
    return each_flagged_stretch(column.slice(rows.first, rows.count), mark);
  }
  for (std::size_t i = 0; column.validity != nullptr && i < rows.count; ++i) {
    codes[i] = column.is_null(rows[i]) ? null_code : codes[i];
  }
}

} // namespace

LogicalType sql_type(binlog::Type type) {
  using Id = duckdb::LogicalTypeId;
  if (type.is_array) {
    return LogicalType::LIST(sql_type(type.element()));
  }
  if (type.scalar == Scalar::decimal) {
    return LogicalType::DECIMAL(type.precision, type.scale);
  }
  constexpr std::array ids{Id::BOOLEAN,      Id::TINYINT, Id::SMALLINT, Id::INTEGER, Id::BIGINT,
                           Id::FLOAT,        Id::DOUBLE,  Id::VARCHAR,  Id::VARCHAR, Id::BLOB,
                           Id::TIMESTAMP_NS, Id::DATE,    Id::TIME_NS};
  return ids.at(static_cast<std::size_t>(type.scalar) - 1);
}

VectorSource::VectorSource(const ColumnView& column, std::size_t wanted_rows) : column_(column) {
  if (column.codes == nullptr || wanted_rows <= column.dictionary_size) {
    return;
  }
  const std::size_t size = column.dictionary_size;
  dictionary_ = duckdb::DictionaryVector::CreateReusableDictionary(sql_type(column.type), size + 1);
  copy_text(column.dictionary(), dictionary_->data, {0, size});
  FlatVector::GetData<string_t>(dictionary_->data)[size] = string_t("", 0);
  if (column.validity != nullptr) {
    FlatVector::SetNull(dictionary_->data, size, true);
  }
}

VectorSource VectorSource::constant(const ColumnView& value) {
  VectorSource source(value, 1);
  source.is_constant_ = true;
  return source;
}

void VectorSource::fill(Vector& target, RowSpan rows) const {
  if (is_constant_) {
    copy_rows(column_, target, {0, 1});
    target.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  } else if (dictionary_) {
    duckdb::SelectionVector codes(rows.count);
    if (column_.code_bytes == 1) {
      copy_codes<std::uint8_t>(column_, codes.data(), rows);
    } else if (column_.code_bytes == 2) {
      copy_codes<std::uint16_t>(column_, codes.data(), rows);
    } else {
      copy_codes<std::uint32_t>(column_, codes.data(), rows);
    }
    target.Dictionary(dictionary_, codes);
  } else if (rows.listed == nullptr && has_same_layout(column_, target)) {
    // DuckDB does not write to a scan's vectors: its own point into shared buffers too.
    auto* values = const_cast<char*>(column_.slice(rows.first, rows.count).values);
    FlatVector::SetData(target, reinterpret_cast<duckdb::data_ptr_t>(values));
    copy_nulls(column_, target, rows);
  } else {
    copy_rows(column_, target, rows);
  }
}

duckdb::Value sql_value(const ColumnView& column, std::size_t row) {
  Vector one(sql_type(column.type), 1);
  copy_rows(column, one, {row, 1});
  return one.GetValue(0);
}

} // namespace tailrace::query
