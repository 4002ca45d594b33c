#pragma once

// The one model of a filter, for pruning, indexes and the rows themselves.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/query/value_set.hpp"

namespace tailrace::query {

/// The number of a column in a Shape.
using Field = std::size_t;

/// Tests of single fields, joined by AND and OR. NOT and SQL's third truth value are folded into
/// the tests, so taking any test to pass gives a superset. Immutable, and cheap to copy.
class Predicate {
public:
  using Judge = std::function<Verdict(Field, const ValueSet&)>;
  using Columns = std::function<binlog::ColumnView(Field)>;

  /// Passes every row.
  Predicate() = default;
  static Predicate never();
  static Predicate test(Field field, ValueSet values);
  static Predicate all_of(const std::vector<Predicate>& parts);
  static Predicate any_of(const std::vector<Predicate>& parts);

  bool is_always() const { return kind_ == Kind::all_of && parts_.empty(); }
  bool is_never() const { return kind_ == Kind::any_of && parts_.empty(); }
  /// What must all hold; none when it passes every row.
  std::span<const Predicate> conjuncts() const;
  /// Ascending.
  std::vector<Field> fields() const;
  /// Includes the field's value in every row that passes.
  ValueSet values_of(Field field) const;

  /// What is left to test once the tests with a verdict of `none` or `all` are decided.
  Predicate reduce(const Judge& judge) const;
  /// The superset that tests only these fields.
  Predicate only(std::span<const Field> fields) const;
  /// Asks for no more columns than it needs.
  Mask select(std::size_t rows, const Columns& columns) const;

private:
  enum class Kind : std::uint8_t { all_of, any_of, test };

  static Predicate join(Kind kind, const std::vector<Predicate>& parts);
  void absorb(const Predicate& part);

  Kind kind_ = Kind::all_of;
  std::vector<Predicate> parts_;
  Field field_ = 0;
  std::shared_ptr<const ValueSet> values_;
};

} // namespace tailrace::query
