#include "tailrace/schema/expression/evaluator.hpp"

#include <variant>

#include "tailrace/schema/expression/text.hpp"

namespace tailrace::schema {
namespace {

using binlog::ColumnView;
using binlog::Int128;
using binlog::Scalar;
using std::optional;
using Kind = Expression::Kind;

/// Every integer, Boolean and time is held as an Int128, and every real as a double. A node's type
/// says what it is.
using Value = std::variant<std::monostate, Int128, double, std::string, ColumnView>;

template <class T> optional<T> as(const Value& value) {
  if (std::holds_alternative<std::monostate>(value)) {
    return std::nullopt;
  }
  if constexpr (std::is_same_v<T, ColumnView>) {
    return std::get<ColumnView>(value);
  } else if constexpr (binlog::is_text_v<T>) {
    return std::get<std::string>(value);
  } else {
    return static_cast<T>(
        std::get<std::conditional_t<std::is_floating_point_v<T>, double, Int128>>(value));
  }
}

template <class T> Value hold(optional<T> value) {
  if (!value) {
    return {};
  }
  if constexpr (std::is_same_v<T, ColumnView> || std::is_same_v<T, std::string>) {
    return std::move(*value);
  } else if constexpr (binlog::is_text_v<T>) {
    return std::string(*value);
  } else {
    return std::conditional_t<std::is_floating_point_v<T>, double, Int128>{*value};
  }
}

/// Calls `visitor` with a zero of the C++ type that the operations use for `type`.
template <class Visitor> Value with_type(binlog::Type type, Visitor visitor) {
  if (type.is_array) {
    return visitor(ColumnView{});
  }
  return binlog::visit(type.scalar, [&]<class T>(T /*zero*/) -> Value {
    return visitor(std::conditional_t<std::is_same_v<T, std::uint8_t>, bool, T>{});
  });
}

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<T, Int128>;

class RowEvaluator {
public:
  RowEvaluator(std::span<const ColumnView> variables, std::size_t row)
      : variables_(variables), row_(row) {}

  Value value_of(const Expression& node) const {
    const auto operand = [&](std::size_t i) { return value_of(node.operands[i]); };
    switch (node.kind) {
    case Kind::null:
      return {};
    case Kind::literal:
      return node.type.is_text()                                    ? Value(node.text)
             : node.is(Scalar::float32) || node.is(Scalar::float64) ? Value(node.real)
                                                                    : Value(Int128{node.integer});
    case Kind::variable:
      return with_type(node.type, [&]<class T>(T /*zero*/) {
        const ColumnView& column = variables_[node.integer];
        return hold(ops::read<T>(column, column.rows == 1 ? 0 : row_));
      });
    case Kind::logic: {
      const bool decisive = node.integer != 0;
      const auto left = as<bool>(operand(0));
      return hold(left == decisive ? left
                                   : ops::finish_logic(decisive, left, as<bool>(operand(1))));
    }
    case Kind::choose: {
      const auto condition = as<bool>(operand(0));
      return condition ? operand(*condition ? 1 : 2) : Value();
    }
    default:
      return apply(node, operand(0), node.operands.size() > 1 ? operand(1) : Value());
    }
  }

private:
  static Value apply(const Expression& node, const Value& a, const Value& b) {
    const binlog::Type from = node.operands[0].type;
    switch (node.kind) {
    case Kind::is_null:
      return hold(optional(std::holds_alternative<std::monostate>(a)));
    case Kind::to_time:
      return hold(ops::to_time(as<std::int64_t>(a), node.integer));
    case Kind::rescale:
      return hold(ops::rescale(as<Int128>(a), static_cast<int>(node.integer), node.type.precision,
                               node.type.scale));
    case Kind::decimal_to_double:
      return hold(ops::decimal_to_double(as<Int128>(a), from.scale));
    case Kind::concat:
      return hold(ops::concat(as<std::string_view>(a), as<std::string_view>(b)));
    case Kind::length:
      return hold(from.is_array ? ops::length(as<ColumnView>(a))
                                : ops::length(as<std::string_view>(a)));
    case Kind::element:
      return with_type(node.type, [&]<class T>(T /*zero*/) {
        return hold(ops::element<T>(as<ColumnView>(a), as<std::int64_t>(b)));
      });
    default:
      return with_type(from, [&]<class T>(T /*zero*/) { return apply(node, as<T>(a), b); });
    }
  }

  /// The operations that depend on their operand's type.
  template <class T> static Value apply(const Expression& node, optional<T> a, const Value& b) {
    if constexpr (!std::is_same_v<T, ColumnView>) {
      if (node.kind == Kind::compare) {
        return hold(ops::compare(node.op, a, as<T>(b)));
      }
      if (node.kind == Kind::hash_code) {
        return hold(ops::hash_code(a));
      }
    }
    if constexpr (Number<T>) {
      if (node.kind == Kind::to_text) {
        return hold(ops::to_text(a));
      }
      if (node.kind == Kind::convert) {
        return with_type(node.type, [&]<class To>(To /*zero*/) -> Value {
          return hold(ops::convert<std::conditional_t<Number<To>, To, int>>(a));
        });
      }
      if constexpr (sizeof(T) >= 4) {
        return hold(node.kind == Kind::absolute ? ops::absolute(a)
                                                : ops::arithmetic(node.op, a, as<T>(b)));
      }
    }
    assertion_failed("an operation that the type checker allows", __FILE__, __LINE__);
  }

  std::span<const ColumnView> variables_;
  std::size_t row_;
};

} // namespace

binlog::ColumnBuffer evaluate(const Expression& expression, std::span<const ColumnView> variables,
                              std::size_t rows) {
  binlog::ColumnBuffer results(expression.type);
  with_type(expression.type, [&]<class T>(T /*zero*/) {
    for (std::size_t row = 0; row < rows; ++row) {
      ops::push(results, as<T>(RowEvaluator(variables, row).value_of(expression)));
    }
    return Value();
  });
  return results;
}

} // namespace tailrace::schema
