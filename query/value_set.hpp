#pragma once

// Sets of one column's values, in SQL's order: NaN equals itself and is above every number, and
// text compares by bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::query {

/// A value that is not null: text as it is, a decimal's digits, and otherwise its order key.
using Key = std::variant<binlog::Int128, std::string>;

/// `T` is what `binlog::visit` gives for the column's type.
template <class T> Key key_of(T value) {
  if constexpr (binlog::is_text_v<T>) {
    return std::string(value);
  } else if constexpr (std::is_same_v<T, binlog::Int128>) {
    return value;
  } else {
    return binlog::Int128{storage::order_key(value)};
  }
}

/// The key of a row that is neither null nor an array.
Key key_at(const binlog::ColumnView& column, std::size_t row);

/// How many of some rows pass a test. `some` promises nothing.
enum class Verdict : std::uint8_t { none, some, all };

/// One byte a row, 1 where it passes and 0 where it does not.
using Mask = std::vector<std::uint8_t>;

/// Ranges of values, and perhaps null. Over arrays it can only tell null from the rest.
class ValueSet {
public:
  /// The empty set.
  ValueSet() = default;
  static ValueSet null();
  static ValueSet one_of(std::vector<Key> keys);
  static ValueSet at_least(Key key);
  static ValueSet above(const Key& key);
  static ValueSet starting_with(std::string prefix);

  /// All that it lacks, null included.
  ValueSet operator~() const;
  ValueSet operator&(const ValueSet& other) const;
  ValueSet operator|(const ValueSet& other) const;
  ValueSet without_null() const { return *this & ~null(); }

  bool is_empty() const { return edges_.empty() && !starts_inside_ && !has_null_; }
  bool is_everything() const { return edges_.empty() && starts_inside_ && has_null_; }
  /// Whether `select` takes only a few comparisons a row.
  bool is_simple() const { return edges_.size() <= max_simple_edges; }
  /// Its values, null aside, when they are single ones and no more than `limit`.
  std::optional<std::vector<Key>> points(std::size_t limit) const;

  bool contains(const binlog::ColumnView& column, std::size_t row) const;
  Verdict judge(const storage::Bounds& bounds, binlog::Type type) const;
  /// A dictionary's entries are each tested once.
  Mask select(const binlog::ColumnView& column) const;

private:
  static constexpr std::size_t max_simple_edges = 8;

  ValueSet(bool starts_inside, std::vector<Key> edges, bool has_null);

  bool is_inside_after(std::size_t edges) const { return starts_inside_ != (edges % 2 == 1); }
  std::size_t edges_up_to(const Key& key) const;
  bool contains_text(std::string_view text) const;
  Mask select_text(const binlog::ColumnView& column) const;
  Mask select_coded(const binlog::ColumnView& column) const;
  template <class T> Mask select_numbers(const binlog::ColumnView& column) const;

  /// Whether it holds the values below the first edge. Membership flips at each edge.
  bool starts_inside_ = false;
  std::vector<Key> edges_;               ///< ascending
  std::vector<std::int64_t> order_keys_; ///< of the edges
  bool has_null_ = false;
};

} // namespace tailrace::query
