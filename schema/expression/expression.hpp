#pragma once

// The one expression language of setters, key formulas and import formulas, parsed and typed.
// docs/schemas.md describes it. Every conversion is a node, so nothing later infers a type.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/binlog/types.hpp"

namespace tailrace::ops {
enum class Operator : std::uint8_t;
} // namespace tailrace::ops

namespace tailrace::schema {

struct Expression {
  enum class Kind : std::uint8_t {
    null,
    literal,  ///< `integer`, `real` or `text`, by its type
    variable, ///< number `integer` of those that the caller supplies
    arithmetic,
    compare,
    logic, ///< `||` when `integer` is 1, else `&&`
    is_null,
    choose,
    absolute,
    convert, ///< a cast among numbers, or the same number as another type
    to_time, ///< from a count of `integer` nanoseconds
    rescale, ///< to a decimal, from digits at scale `integer`
    decimal_to_double,
    concat,
    to_text,
    hash_code,
    length,
    element,
    decode_array,
    /// Its subscript is the number of a writable partition, and its length is `integer`.
    writable_partitions,
    // The rest work on a logger's objects and arrays.
    member, ///< the field `text`
    call,   ///< the method `text`; the operands after the first are its arguments
    subscript,
    size,
    adopt,       ///< an object as a value of `type`
    adopt_count, ///< a time point or an integer as a count of `integer` nanoseconds
  };

  enum class Category : std::uint8_t {
    value,   ///< of `type`
    null,    ///< takes the type that its place needs
    foreign, ///< of an application's type, which only its compiler knows
  };

  Kind kind = Kind::null;
  Category category = Category::null;
  binlog::Type type;
  ops::Operator op{};
  std::int64_t integer = 0;
  double real = 0;
  std::string text;
  std::vector<Expression> operands;

  bool is_value() const { return category == Category::value; }
  bool is_foreign() const { return category == Category::foreign; }
  /// Whether it is one value of that kind, not an array.
  bool is(binlog::Scalar scalar) const {
    return is_value() && !type.is_array && type.scalar == scalar;
  }
};

enum class Host : std::uint8_t { logger, listener, evaluator };

/// What an expression may name, and where it will run.
struct Scope {
  Host host = Host::evaluator;
  std::vector<std::pair<std::string, Expression>> names;

  /// Null when nothing has exactly that name.
  const Expression* find(std::string_view name) const;
};

/// An expression that cannot be parsed or typed.
class ExpressionError : public Error {
public:
  ExpressionError(const Error& error, std::size_t offset) : Error(error), offset_(offset) {}

  /// Bytes into the expression's text.
  std::size_t offset() const { return offset_; }

private:
  std::size_t offset_;
};

Expression parse_expression(std::string_view text, const Scope& scope);

/// The numbers of the variables that it reads, ascending.
std::vector<std::size_t> variables_of(const Expression& expression);

} // namespace tailrace::schema
