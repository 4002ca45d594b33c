#pragma once

// Seeded columns of every type, and a plain text form to compare them in.

#include <array>
#include <limits>
#include <string>
#include <vector>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/binlog/string_ids.hpp"
#include "tailrace/storage/column_mapping.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {

inline std::vector<binlog::Type> every_type() {
  std::vector<binlog::Type> types{{binlog::Scalar::decimal, false, 18, 2},
                                  {binlog::Scalar::decimal, false, 38, 4}};
  for (int scalar = 1; scalar < static_cast<int>(binlog::Scalar::decimal); ++scalar) {
    types.push_back({static_cast<binlog::Scalar>(scalar)});
  }
  for (const binlog::Type type : std::vector(types)) {
    types.push_back({type.scalar, true, type.precision, type.scale});
  }
  return types;
}

/// Values in one of several shapes: constant, few, runs, rising, or any bits; with few, many or no
/// nulls.
class RandomValues {
public:
  explicit RandomValues(Random& random)
      : random_(&random), shape_(random.below(5)), bits_(random.between(1, 64)),
        null_rarity_(std::vector<std::uint64_t>{0, 0, 1, 2, 50}[random.below(5)]) {}

  void add_to(binlog::ColumnBuffer& buffer, std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (null_rarity_ != 0 && random_->one_in(null_rarity_)) {
        buffer.push_null();
      } else if (buffer.type().is_array) {
        add_to(buffer.elements(), random_->below(4));
        buffer.end_array();
      } else {
        push(buffer, next());
      }
    }
  }

private:
  std::uint64_t next() {
    const std::uint64_t any = random_->next() >> (64 - bits_);
    const std::uint64_t few = random_->below(bits_ * 5) * 0x9E3779B97F4A7C15U;
    const std::array<std::uint64_t, 5> choices{last_, few, random_->one_in(70) ? few : last_,
                                               last_ + (any >> 20U) + 1, any};
    return last_ = choices.at(shape_);
  }

  static void push(binlog::ColumnBuffer& buffer, std::uint64_t bits) {
    binlog::visit(buffer.type().scalar, [&]<class T>(T) {
      if constexpr (binlog::is_text_v<T>) {
        buffer.push<std::string_view>(
            bits % 11 == 0 ? "" : (bits % 3 == 0 ? "a long prefix é" : "") + std::to_string(bits));
      } else if constexpr (std::is_floating_point_v<T>) {
        const std::array<T, 4> special{std::numeric_limits<T>::quiet_NaN(), -T{0}, T{0},
                                       -std::numeric_limits<T>::infinity()};
        buffer.push(bits % 29 < 4 ? special.at(bits % 29)
                                  : static_cast<T>(static_cast<std::int64_t>(bits)) / 8);
      } else if constexpr (sizeof(T) > sizeof bits) {
        const T value = static_cast<std::int64_t>(bits);
        buffer.push(buffer.type().precision > 18 ? value * 1'000'000'007 : value / 10);
      } else {
        buffer.push(
            static_cast<T>(buffer.type().scalar == binlog::Scalar::boolean ? bits % 2 : bits));
      }
    });
  }

  Random* random_;
  std::uint64_t shape_;
  std::uint64_t bits_;
  std::uint64_t null_rarity_;
  std::uint64_t last_ = 1ULL << 63U;
};

/// The same text, as codes into a dictionary that also has an entry which no row uses.
inline storage::MappedColumn dictionary_coded(binlog::ColumnView column) {
  const auto owner = std::make_shared<std::pair<binlog::StringIds, std::vector<std::uint32_t>>>(
      column.type, column.rows);
  owner->first.ids_of(column, owner->second.data());
  owner->first.id_of("unused");
  const binlog::ColumnView entries = owner->first.entries();
  return {{column.type, column.rows, column.validity, column.validity_offset, entries.values,
           entries.offsets, reinterpret_cast<const char*>(owner->second.data()),
           sizeof(std::uint32_t), entries.rows},
          owner};
}

/// Equal exactly when the values are, bit for bit.
inline std::vector<std::string> exact_texts(const binlog::ColumnView& column) {
  std::vector<std::string> texts(column.rows);
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (column.is_null(row)) {
      texts[row] = "null";
    } else if (column.type.is_array) {
      for (const std::string& element : exact_texts(column.array_at(row))) {
        texts[row] += "[" + element + "]";
      }
    } else {
      texts[row] = "=" + std::string(column.bytes_at(row));
    }
  }
  return texts;
}

} // namespace tailrace::testing
