#include "tailrace/query/value_set.hpp"

#include <algorithm>
#include <limits>
#include <span>

namespace tailrace::query {
namespace {

using binlog::ColumnView;
using binlog::Int128;

/// The least key above this one.
Key successor(const Key& key) {
  const auto* text = std::get_if<std::string>(&key);
  return text != nullptr ? Key(*text + '\0') : Key(std::get<Int128>(key) + 1);
}

/// How many of the ascending keys, which are at least one, are at most `key`. It does not branch
/// on the data, which is unpredictable.
std::size_t count_up_to(std::span<const std::int64_t> keys, std::int64_t key) {
  std::size_t first = 0;
  for (std::size_t size = keys.size(); size > 1; size -= size / 2) {
    first += keys[first + (size / 2) - 1] <= key ? size / 2 : 0;
  }
  return first + (keys[first] <= key ? 1 : 0);
}

template <class T, class Test> void flip_where(Mask& mask, const char* values, Test test) {
  std::uint8_t* __restrict passes = mask.data();
  for (std::size_t row = 0, rows = mask.size(); row < rows; ++row) {
    passes[row] ^= static_cast<std::uint8_t>(test(io::load<T>(values + (row * sizeof(T)))));
  }
}

/// Flips the rows whose key is at least `edge`, comparing in the values' own type.
template <class T> void flip_from(Mask& mask, const char* values, Int128 edge) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr auto max = std::numeric_limits<std::int64_t>::max();
    if (edge > max) {
      return;
    }
    const auto key = static_cast<std::int64_t>(edge);
    if (const auto limit = std::bit_cast<double>(key < 0 ? key ^ max : key); std::isnan(limit)) {
      flip_where<T>(mask, values, [](T value) { return std::isnan(value); });
    } else {
      flip_where<T>(mask, values, [limit](T value) { return !(value < limit); });
    }
  } else if constexpr (std::is_same_v<T, Int128>) {
    flip_where<T>(mask, values, [edge](T value) { return value >= edge; });
  } else if (edge <= std::numeric_limits<T>::max()) {
    const auto limit = static_cast<T>(std::max<Int128>(edge, std::numeric_limits<T>::min()));
    flip_where<T>(mask, values, [limit](T value) { return value >= limit; });
  }
}

/// The rows whose code names an entry that passes.
template <class Code> Mask select_codes(const ColumnView& column, const Mask& entries) {
  Mask mask(column.rows, 0);
  const auto passing = std::ranges::count(entries, 1);
  if (passing == 1) {
    const auto wanted = static_cast<Code>(std::ranges::find(entries, 1) - entries.begin());
    flip_where<Code>(mask, column.codes, [wanted](Code code) { return code == wanted; });
  } else if (passing > 1) {
    // The code of a null row may name no entry.
    flip_where<Code>(mask, column.codes,
                     [table = entries.data(), last = entries.size() - 1](Code code) {
                       return table[std::min<std::size_t>(code, last)];
                     });
  }
  return mask;
}

void set_null_rows(Mask& mask, const ColumnView& column, std::uint8_t passes) {
  constexpr std::uint8_t all_valid = 0xFF;
  for (std::size_t row = 0; row < column.rows; ++row) {
    const std::size_t bit = column.validity_offset + row;
    if (bit % 8 == 0 && column.validity[bit / 8] == all_valid) {
      row += 7;
    } else {
      mask[row] = column.is_null(row) ? passes : mask[row];
    }
  }
}

} // namespace

Key key_at(const ColumnView& column, std::size_t row) {
  return binlog::visit(column.type.scalar,
                       [&](auto zero) { return key_of(column.at<decltype(zero)>(row)); });
}

ValueSet::ValueSet(bool starts_inside, std::vector<Key> edges, bool has_null)
    : starts_inside_(starts_inside), edges_(std::move(edges)), has_null_(has_null) {
  for (const Key& edge : edges_) {
    const auto* text = std::get_if<std::string>(&edge);
    order_keys_.push_back(text != nullptr ? storage::order_key(std::string_view(*text))
                                          : storage::order_key(std::get<Int128>(edge)));
  }
}

ValueSet ValueSet::null() { return {false, {}, true}; }

ValueSet ValueSet::one_of(std::vector<Key> keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  std::vector<Key> edges;
  for (Key& key : keys) {
    if (!edges.empty() && edges.back() == key) {
      edges.pop_back();
    } else {
      edges.push_back(key);
    }
    edges.push_back(successor(key));
  }
  return {false, std::move(edges), false};
}

ValueSet ValueSet::at_least(Key key) { return {false, {std::move(key)}, false}; }

ValueSet ValueSet::above(const Key& key) { return at_least(successor(key)); }

ValueSet ValueSet::starting_with(std::string prefix) {
  ValueSet from = at_least(prefix);
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  if (prefix.empty()) {
    return from;
  }
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return from & ~at_least(std::move(prefix));
}

ValueSet ValueSet::operator~() const { return {!starts_inside_, edges_, !has_null_}; }

ValueSet ValueSet::operator&(const ValueSet& other) const {
  const bool starts_inside = starts_inside_ && other.starts_inside_;
  bool is_inside = starts_inside;
  std::vector<Key> edges;
  for (std::size_t mine = 0, theirs = 0; mine < edges_.size() || theirs < other.edges_.size();) {
    const bool is_mine = theirs == other.edges_.size() ||
                         (mine < edges_.size() && edges_[mine] < other.edges_[theirs]);
    const Key& edge = is_mine ? edges_[mine] : other.edges_[theirs];
    mine += mine < edges_.size() && edges_[mine] == edge ? 1 : 0;
    theirs += is_mine ? 0 : 1;
    if (is_inside != (is_inside_after(mine) && other.is_inside_after(theirs))) {
      is_inside = !is_inside;
      edges.push_back(edge);
    }
  }
  return {starts_inside, std::move(edges), has_null_ && other.has_null_};
}

ValueSet ValueSet::operator|(const ValueSet& other) const { return ~(~*this & ~other); }

std::optional<std::vector<Key>> ValueSet::points(std::size_t limit) const {
  if (starts_inside_ || edges_.size() % 2 == 1 || edges_.size() > 2 * limit) {
    return std::nullopt;
  }
  std::vector<Key> keys;
  for (std::size_t i = 0; i < edges_.size(); i += 2) {
    if (successor(edges_[i]) != edges_[i + 1]) {
      return std::nullopt;
    }
    keys.push_back(edges_[i]);
  }
  return keys;
}

std::size_t ValueSet::edges_up_to(const Key& key) const {
  return std::ranges::upper_bound(edges_, key) - edges_.begin();
}

bool ValueSet::contains(const ColumnView& column, std::size_t row) const {
  if (column.is_null(row)) {
    return has_null_;
  }
  return is_inside_after(edges_.empty() ? 0 : edges_up_to(key_at(column, row)));
}

Verdict ValueSet::judge(const storage::Bounds& bounds, binlog::Type type) const {
  bool may_pass = bounds.has_nulls && has_null_;
  bool may_fail = bounds.has_nulls && !has_null_;
  if (bounds.has_values() || type.is_array) {
    // Where many values share an order key, an edge with the least one may lie among the rows.
    const bool is_loose = type.is_text() || type.scalar == binlog::Scalar::decimal;
    const std::size_t first =
        is_loose ? std::ranges::lower_bound(order_keys_, bounds.min) - order_keys_.begin()
                 : edges_up_to(Int128{bounds.min});
    const std::size_t last =
        is_loose ? std::ranges::upper_bound(order_keys_, bounds.max) - order_keys_.begin()
                 : edges_up_to(Int128{bounds.max});
    may_pass |= first != last || is_inside_after(first);
    may_fail |= first != last || !is_inside_after(first);
  }
  if (!may_pass) {
    return Verdict::none;
  }
  return may_fail ? Verdict::some : Verdict::all;
}

bool ValueSet::contains_text(std::string_view text) const {
  const std::int64_t key = storage::order_key(text);
  const std::size_t end = count_up_to(order_keys_, key);
  if (end == 0 || order_keys_[end - 1] != key) {
    return is_inside_after(end);
  }
  const auto edge = std::ranges::upper_bound(
      edges_.begin(), edges_.begin() + static_cast<std::ptrdiff_t>(end), text, {},
      [](const Key& other) { return std::string_view(std::get<std::string>(other)); });
  return is_inside_after(edge - edges_.begin());
}

Mask ValueSet::select_text(const ColumnView& column) const {
  Mask mask(column.rows);
  if (edges_.size() == 2 && successor(edges_[0]) == edges_[1]) {
    const std::string_view only = std::get<std::string>(edges_[0]);
    const char first = only.empty() ? '\0' : only.front();
    for (std::size_t row = 0; row < column.rows; ++row) {
      const std::string_view text = column.entry(row);
      const bool is_equal = (text.empty() || text.front() == first) && text == only;
      mask[row] = static_cast<std::uint8_t>(is_equal != starts_inside_);
    }
    return mask;
  }
  for (std::size_t row = 0; row < column.rows; ++row) {
    mask[row] = static_cast<std::uint8_t>(contains_text(column.entry(row)));
  }
  return mask;
}

Mask ValueSet::select_coded(const ColumnView& column) const {
  const Mask entries = select_text(column.dictionary());
  switch (column.code_bytes) {
  case 1:
    return select_codes<std::uint8_t>(column, entries);
  case 2:
    return select_codes<std::uint16_t>(column, entries);
  default:
    return select_codes<std::uint32_t>(column, entries);
  }
}

template <class T> Mask ValueSet::select_numbers(const ColumnView& column) const {
  Mask mask(column.rows, starts_inside_ ? 1 : 0);
  if (is_simple()) {
    for (const Key& edge : edges_) {
      flip_from<T>(mask, column.values, std::get<Int128>(edge));
    }
    return mask;
  }
  flip_where<T>(mask, column.values, [this](T value) {
    using Limits = std::numeric_limits<std::int64_t>;
    const std::int64_t key = storage::order_key(value);
    const bool may_be_clamped = key == Limits::min() || key == Limits::max();
    return (may_be_clamped ? edges_up_to(key_of(value)) : count_up_to(order_keys_, key)) % 2;
  });
  return mask;
}

Mask ValueSet::select(const ColumnView& column) const {
  Mask mask = binlog::visit(column.type.scalar, [&]<class T>(T) {
    if (edges_.empty()) {
      return Mask(column.rows, starts_inside_ ? 1 : 0);
    }
    if constexpr (binlog::is_text_v<T>) {
      return column.codes != nullptr ? select_coded(column) : select_text(column);
    } else {
      return select_numbers<T>(column);
    }
  });
  if (column.validity != nullptr) {
    set_null_rows(mask, column, has_null_ ? 1 : 0);
  }
  return mask;
}

} // namespace tailrace::query
