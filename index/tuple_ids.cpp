#include "tailrace/index/tuple_ids.hpp"

#include <ankerl/unordered_dense.h>

#include "tailrace/binlog/string_ids.hpp"
#include "tailrace/index/row_refs.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;

constexpr std::uint32_t unknown = ~std::uint32_t{0};

template <class Code>
void mix_in(const ColumnView key, std::uint32_t radix, std::span<std::uint32_t> mixed) {
  for (std::size_t row = 0; row < mixed.size(); ++row) {
    mixed[row] = (mixed[row] * radix) + io::load<Code>(key.codes + (row * sizeof(Code)));
  }
  for (std::size_t row = 0; key.validity != nullptr && row < mixed.size(); ++row) {
    mixed[row] +=
        key.is_null(row) ? radix - 1 - io::load<Code>(key.codes + (row * sizeof(Code))) : 0;
  }
}

} // namespace

std::vector<std::uint32_t> rows_with_new_codes(const MixedCodes& mixed,
                                               std::span<const std::uint32_t> rows) {
  std::vector<std::uint32_t> firsts(std::min(rows.size(), mixed.limit) + 1);
  std::vector<std::uint8_t> is_new(mixed.limit, 1);
  std::uint8_t* flags = is_new.data();
  const std::uint32_t* codes = mixed.codes.data();
  std::uint32_t* next = firsts.data();
  if (mixed.limit * 64 < rows.size()) { // so few are new that the branch is predictable
    for (const std::uint32_t row : rows) {
      if (flags[codes[row]] != 0) {
        flags[codes[row]] = 0;
        *next++ = row;
      }
    }
  } else {
    for (const std::uint32_t row : rows) {
      *next = row;
      next += std::exchange(flags[codes[row]], 0);
    }
  }
  firsts.resize(static_cast<std::size_t>(next - firsts.data()));
  return firsts;
}

std::optional<MixedCodes> mix_codes(std::span<const ColumnView> keys, std::size_t max_limit) {
  MixedCodes mixed{.limit = 1};
  for (const ColumnView& key : keys) {
    mixed.limit *= key.dictionary_size + 1;
    if (key.codes == nullptr || mixed.limit > max_limit) {
      return std::nullopt;
    }
  }
  mixed.codes.resize(keys.front().rows);
  for (const ColumnView& key : keys) {
    const auto radix = static_cast<std::uint32_t>(key.dictionary_size + 1);
    if (key.code_bytes == 1) {
      mix_in<std::uint8_t>(key, radix, mixed.codes);
    } else if (key.code_bytes == 2) {
      mix_in<std::uint16_t>(key, radix, mixed.codes);
    } else {
      mix_in<std::uint32_t>(key, radix, mixed.codes);
    }
  }
  return mixed;
}

/// Numbers the tuples of the keys up to one, as pairs: a tuple of those before, and a value.
struct TupleIds::Level {
  binlog::StringIds values;
  ankerl::unordered_dense::set<std::uint64_t> pairs;
  /// The pairs' numbers again, by tuple and value, while most combinations occur.
  std::vector<std::uint32_t> grid;
  std::size_t grid_width = 0;

  static std::vector<std::uint32_t> number(std::span<Level> levels,
                                           std::span<const ColumnView> keys,
                                           std::span<const std::uint32_t> rows) {
    if (levels.back().pairs.size() + rows.size() >= unknown) {
      throw Error("there are more than 4 billion distinct keys");
    }
    const bool is_single = levels.size() == 1;
    std::vector<std::uint32_t> ids =
        is_single ? std::vector<std::uint32_t>(rows.size()) : levels[0].value_ids(keys[0], rows);
    std::size_t tuples = is_single ? 1 : levels[0].values.size() + 1;
    for (std::size_t key = is_single ? 0 : 1; key < levels.size(); ++key) {
      levels[key].pair_up(ids, tuples, levels[key].value_ids(keys[key], rows));
      tuples = levels[key].pairs.size();
    }
    return ids;
  }

  /// Replaces each id, which is below `tuples`, by the number of its pair.
  void pair_up(std::span<std::uint32_t> ids, std::size_t tuples,
               const std::vector<std::uint32_t>& seconds) {
    const auto insert = [&](std::size_t i) {
      // The set keeps its members in order of insertion, so a member's place is its number.
      const auto pair = pairs.insert((std::uint64_t{ids[i]} << 32U) | seconds[i]).first;
      return static_cast<std::uint32_t>(pair - pairs.begin());
    };
    constexpr std::size_t max_cells_a_pair = 8;
    const std::size_t width = grid_width > values.size() ? grid_width : (values.size() * 9 / 8) + 1;
    if (tuples * width > max_cells_a_pair * pairs.size()) {
      for (std::size_t i = 0; i < ids.size(); ++i) {
        ids[i] = insert(i);
      }
      return;
    }
    if (std::exchange(grid_width, width) != width) {
      grid.clear();
    }
    grid.resize(tuples * width, unknown);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      std::uint32_t& cell = grid[(ids[i] * width) + seconds[i]];
      if (cell == unknown) {
        cell = insert(i);
      }
      ids[i] = cell;
    }
  }

  /// 0 for null.
  std::vector<std::uint32_t> value_ids(const ColumnView key, std::span<const std::uint32_t> rows) {
    TAILRACE_ASSERT(!key.type.is_array);
    std::vector<std::uint32_t> ids(rows.size());
    if (key.codes != nullptr && key.dictionary_size <= 2 * rows.size()) {
      std::vector<std::uint32_t> by_code(key.dictionary_size);
      values.ids_of(key.dictionary(), by_code.data());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        ids[i] = key.is_null(rows[i]) ? 0 : 1 + by_code[key.code(rows[i])];
      }
      return ids;
    }
    binlog::visit(key.type.scalar, [&]<class T>(T) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        ids[i] = key.is_null(rows[i]) ? 0 : id_of(key.at<T>(rows[i]));
      }
    });
    return ids;
  }

  template <class T> std::uint32_t id_of(T value) {
    if constexpr (binlog::is_text_v<T>) {
      return 1 + values.id_of(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return id_of(storage::order_key(value));
    } else {
      return 1 + values.id_of({reinterpret_cast<const char*>(&value), sizeof value});
    }
  }
};

TupleIds::TupleIds(std::size_t key_count) : levels_(key_count) { TAILRACE_ASSERT(key_count > 0); }
TupleIds::TupleIds(TupleIds&&) noexcept = default;
TupleIds& TupleIds::operator=(TupleIds&&) noexcept = default;
TupleIds::~TupleIds() = default;

std::size_t TupleIds::size() const { return levels_.back().pairs.size(); }

std::vector<std::uint32_t> TupleIds::ids_of(std::span<const ColumnView> keys) {
  return ids_of(keys, all_rows(keys.front().rows));
}

std::vector<std::uint32_t> TupleIds::ids_of(std::span<const ColumnView> keys,
                                            std::span<const std::uint32_t> rows) {
  const auto mixed = mix_codes(keys, rows.size() / 2);
  if (!mixed) {
    return Level::number(levels_, keys, rows);
  }
  const std::vector<std::uint32_t> firsts = rows_with_new_codes(*mixed, rows);
  const std::vector<std::uint32_t> first_ids = Level::number(levels_, keys, firsts);
  std::vector<std::uint32_t> by_code(mixed->limit);
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    by_code[mixed->codes[firsts[i]]] = first_ids[i];
  }
  std::vector<std::uint32_t> ids(rows.size());
  std::ranges::transform(rows, ids.begin(),
                         [&](std::uint32_t row) { return by_code[mixed->codes[row]]; });
  return ids;
}

} // namespace tailrace::index
