#include "tailrace/index/tuple_ids.hpp"

#include <ankerl/unordered_dense.h>

#include <numeric>

#include "tailrace/storage/bounds.hpp"
#include "tailrace/storage/string_ids.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;

constexpr std::uint32_t unknown = ~std::uint32_t{0};

std::vector<std::uint32_t> all_rows(std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::ranges::iota(rows, 0U);
  return rows;
}

template <class Code>
void mix_in(const ColumnView key, std::uint32_t radix, std::span<std::uint32_t> mixed) {
  for (std::size_t row = 0; row < mixed.size(); ++row) {
    const std::uint32_t code = io::load<Code>(key.codes + (row * sizeof(Code)));
    mixed[row] = (mixed[row] * radix) + (key.is_null(row) ? radix - 1 : code);
  }
}

/// Leaves out rows whose dictionary codes repeat an earlier row's. That needs no hashing.
std::vector<std::uint32_t> rows_with_new_codes(std::span<const ColumnView> keys) {
  const std::size_t count = keys.front().rows;
  auto codes = mix_codes(keys, 16 * count);
  if (!codes) {
    return all_rows(count);
  }
  std::vector<std::uint32_t> rows = std::move(codes->codes);
  std::vector<std::uint8_t> is_new(codes->limit, 1);
  std::size_t kept = 0;
  for (std::uint32_t row = 0; row < count; ++row) {
    const std::uint32_t mixed = rows[row];
    rows[kept] = row;
    kept += std::exchange(is_new[mixed], 0);
  }
  rows.resize(kept);
  return rows;
}

} // namespace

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
  storage::StringIds values;
  ankerl::unordered_dense::set<std::uint64_t> pairs;

  /// 0 for null.
  std::vector<std::uint32_t> value_ids(const ColumnView& key, std::span<const std::uint32_t> rows) {
    TAILRACE_ASSERT(!key.type.is_array);
    std::vector<std::uint32_t> ids(rows.size());
    std::vector<std::uint32_t> by_code(key.dictionary_size, unknown);
    binlog::visit(key.type.scalar, [&]<class T>(T) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (key.is_null(rows[i])) {
          continue;
        }
        if (key.codes == nullptr) {
          ids[i] = id_of(key.at<T>(rows[i]));
          continue;
        }
        std::uint32_t& id = by_code[key.code(rows[i])];
        ids[i] = id = id == unknown ? id_of(key.at<T>(rows[i])) : id;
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

std::vector<std::uint32_t> TupleIds::add(std::span<const ColumnView> keys) {
  const std::vector<std::uint32_t> rows = rows_with_new_codes(keys);
  const std::size_t known = size();
  const std::vector<std::uint32_t> ids = ids_of(keys, rows);
  std::vector<std::uint32_t> new_rows;
  for (std::size_t i = 0; known + new_rows.size() < size(); ++i) {
    if (ids[i] == known + new_rows.size()) {
      new_rows.push_back(rows[i]);
    }
  }
  return new_rows;
}

std::vector<std::uint32_t> TupleIds::ids_of(std::span<const ColumnView> keys,
                                            std::span<const std::uint32_t> rows) {
  if (size() + rows.size() >= unknown) {
    throw Error("there are more than 4 billion distinct keys");
  }
  std::vector<std::uint32_t> ids(rows.size());
  for (std::size_t key = 0; key < levels_.size(); ++key) {
    Level& level = levels_[key];
    const std::vector<std::uint32_t> values = level.value_ids(keys[key], rows);
    if (key == 0 && levels_.size() > 1) {
      ids = values;
      continue;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      // The set keeps its members in order of insertion, so a member's place is its number.
      const auto pair = level.pairs.insert((std::uint64_t{ids[i]} << 32U) | values[i]).first;
      ids[i] = static_cast<std::uint32_t>(pair - level.pairs.begin());
    }
  }
  return ids;
}

} // namespace tailrace::index
