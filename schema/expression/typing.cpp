#include "tailrace/schema/expression/typing.hpp"

#include <algorithm>
#include <array>

#include "tailrace/schema/expression/operations.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;
using binlog::Type;
using ops::Operator;
using Kind = Expression::Kind;
using Category = Expression::Category;

bool is_integer_type(Type type) {
  return !type.is_array && ((type.scalar >= Scalar::int8 && type.scalar <= Scalar::int64) ||
                            type.scalar == Scalar::character);
}

bool is_number_type(Type type) {
  return is_integer_type(type) || type == Type{Scalar::float32} || type == Type{Scalar::float64};
}

/// The type that Java computes a number in.
Scalar promoted(const Expression& operand) {
  const bool is_small = !is_number(operand) || operand.is(Scalar::character);
  return is_small ? Scalar::int32 : std::max(operand.type.scalar, Scalar::int32);
}

bool is_widening(Scalar from, Scalar to) {
  return to != Scalar::character && (from == Scalar::character ? to >= Scalar::int32 : from < to);
}

/// Whether it is a literal that the narrower type holds.
bool fits(const Expression& value, Scalar wanted) {
  if (value.kind != Kind::literal) {
    return false;
  }
  const std::int64_t number = value.integer;
  return is_integer(value) ? (wanted == Scalar::int8 && std::in_range<std::int8_t>(number)) ||
                                 (wanted == Scalar::int16 && std::in_range<std::int16_t>(number))
                           : wanted == Scalar::float32;
}

Expression converted(Expression value, Scalar wanted) {
  if (value.category == Category::null) {
    return assign(std::move(value), {wanted});
  }
  return value.is(wanted) ? value : make_node(Kind::convert, {wanted}, {std::move(value)});
}

Expression with_operator(Expression node, Operator op) {
  node.op = op;
  return node;
}

Error cannot_apply(std::string_view symbol, const Expression& left, const Expression& right) {
  return Error("cannot apply " + std::string(symbol) + " to " + describe(left) + " and " +
                   describe(right),
               "", "convert one of them, with a cast or a call such as getNanos()");
}

/// Brings two numbers to one type. A foreign operand leaves that to the producer's compiler.
std::vector<Expression> unify_numbers(std::string_view symbol, Expression left, Expression right) {
  if ((left.is_value() && !is_number(left)) || (right.is_value() && !is_number(right))) {
    throw cannot_apply(symbol, left, right);
  }
  const bool is_shift = symbol.starts_with("<<") || symbol.starts_with(">>");
  const Scalar scalar = is_shift ? promoted(left) : std::max(promoted(left), promoted(right));
  std::vector<Expression> operands{std::move(left), std::move(right)};
  for (Expression& operand : operands) {
    if (!operand.is_foreign()) {
      operand = converted(std::move(operand), scalar);
    }
  }
  return operands;
}

Expression make_arithmetic(Operator op, std::string_view symbol, Expression left,
                           Expression right) {
  const auto is_real = [](const Expression& side) { return is_number(side) && !is_integer(side); };
  if (op >= Operator::bit_and && (is_real(left) || is_real(right))) {
    throw cannot_apply(symbol, left, right);
  }
  auto operands = unify_numbers(symbol, std::move(left), std::move(right));
  const Type type = operands[0].type;
  return with_operator(std::ranges::any_of(operands, &Expression::is_foreign)
                           ? make_foreign(Kind::arithmetic, std::move(operands))
                           : make_node(Kind::arithmetic, type, std::move(operands)),
                       op);
}

Expression make_comparison(Operator op, std::string_view symbol, Expression left,
                           Expression right) {
  const bool is_equality = op == Operator::equal || op == Operator::not_equal;
  if (is_equality && (left.kind == Kind::null || right.kind == Kind::null)) {
    Expression tested = left.kind == Kind::null ? std::move(right) : std::move(left);
    if (tested.category == Category::null) {
      tested = assign(std::move(tested), {Scalar::int32});
    }
    Expression test = make_node(Kind::is_null, {Scalar::boolean}, {std::move(tested)});
    return op == Operator::equal ? test : make_unary("!", std::move(test));
  }
  std::vector<Expression> operands;
  const Expression& typed = left.is_value() ? left : right;
  if (!typed.is_value() || is_number(typed)) {
    operands = unify_numbers(symbol, std::move(left), std::move(right));
  } else if (typed.type.is_array || (right.is_value() && right.type != typed.type)) {
    throw cannot_apply(symbol, left, right);
  } else {
    const Type type = typed.type;
    operands = {assign(std::move(left), type), assign(std::move(right), type)};
  }
  return with_operator(make_node(Kind::compare, {Scalar::boolean}, std::move(operands)), op);
}

std::string conversion_remedy(const Expression& value, Type wanted) {
  if (wanted == Type{Scalar::timestamp} && is_integer(value)) {
    return "a unit is never guessed: give the column a timePrecision, or convert with nanosToTime, "
           "microsToTime, millisToTime or secondsToTime";
  }
  if (value.is(Scalar::timestamp) && is_integer_type(wanted)) {
    return "a unit is never guessed: give the column a timePrecision, or call getNanos() or "
           "getMillis()";
  }
  if (is_number_type(wanted) && (is_number(value) || value.is(Scalar::decimal))) {
    return "if it may lose digits, say so with a cast: (" + binlog::type_name(wanted) + ") value";
  }
  return "change one of the types, or convert the value in a setter";
}

} // namespace

Expression make_node(Kind kind, Type type, std::vector<Expression> operands, std::int64_t integer) {
  for (const Expression& operand : operands) {
    if (kind != Kind::choose && operand.kind == Kind::choose && operand.is_foreign()) {
      throw Error("the type of a ?: on an application's values is not known", "",
                  "cast it, as in (double) (a ? b.x : b.y)");
    }
  }
  return {.kind = kind,
          .category = Category::value,
          .type = type,
          .integer = integer,
          .operands = std::move(operands)};
}

Expression make_foreign(Kind kind, std::vector<Expression> operands, std::int64_t integer) {
  Expression node = make_node(kind, {}, std::move(operands), integer);
  node.category = Category::foreign;
  return node;
}

Expression make_variable(std::size_t number, Type type) {
  return make_node(Kind::variable, type, {}, static_cast<std::int64_t>(number));
}

Expression make_integer(std::int64_t value, Scalar scalar) {
  return make_node(Kind::literal, {scalar}, {}, value);
}

Expression make_real(double value, Scalar scalar) {
  Expression node = make_node(Kind::literal, {scalar}, {});
  node.real = value;
  return node;
}

Expression make_text(std::string value) {
  Expression node = make_node(Kind::literal, {Scalar::string}, {});
  node.text = std::move(value);
  return node;
}

bool is_integer(const Expression& operand) {
  return operand.is_value() && is_integer_type(operand.type);
}

bool is_number(const Expression& operand) {
  return operand.is_value() && is_number_type(operand.type);
}

std::string describe(const Expression& operand) {
  return operand.is_value()     ? binlog::type_name(operand.type)
         : operand.is_foreign() ? "an application's value"
                                : "null";
}

Expression assign(Expression value, Type wanted) {
  if (!value.is_value() && value.kind == Kind::choose) {
    return make_node(Kind::choose, wanted,
                     {std::move(value.operands[0]), assign(std::move(value.operands[1]), wanted),
                      assign(std::move(value.operands[2]), wanted)});
  }
  if (!value.is_value()) {
    return value.is_foreign() ? make_node(Kind::adopt, wanted, {std::move(value)})
                              : make_node(Kind::null, wanted, {});
  }
  if (value.type == wanted) {
    return value;
  }
  if (is_number(value) && is_number_type(wanted) &&
      (is_widening(value.type.scalar, wanted.scalar) || fits(value, wanted.scalar))) {
    return converted(std::move(value), wanted.scalar);
  }
  const std::uint8_t scale = value.type.scale;
  if (wanted.scalar == Scalar::decimal && !wanted.is_array && scale <= wanted.scale &&
      (is_integer(value) || value.is(Scalar::decimal))) {
    return make_node(Kind::rescale, wanted, {std::move(value)}, scale);
  }
  throw Error("this is " + describe(value) + ", where " + binlog::type_name(wanted) + " is needed",
              "", conversion_remedy(value, wanted));
}

Expression cast(Expression value, std::optional<Type> wanted) {
  if (!wanted) {
    if (value.is_value()) {
      throw Error("cannot cast " + describe(value) + " to a class that is not a column type");
    }
    return value;
  }
  if (value.is_foreign() && value.kind == Kind::choose) {
    return make_choice(std::move(value.operands[0]), cast(std::move(value.operands[1]), wanted),
                       cast(std::move(value.operands[2]), wanted));
  }
  if (value.is(Scalar::decimal) && is_number_type(*wanted) && !is_integer_type(*wanted)) {
    value = make_node(Kind::decimal_to_double, {Scalar::float64}, {std::move(value)});
  }
  if (is_number_type(*wanted) && (is_number(value) || value.is_foreign())) {
    return converted(std::move(value), wanted->scalar);
  }
  return assign(std::move(value), *wanted);
}

Expression make_unary(std::string_view symbol, Expression operand) {
  if (symbol == "!") {
    return make_comparison(Operator::equal, symbol, assign(std::move(operand), {Scalar::boolean}),
                           make_integer(0, Scalar::boolean));
  }
  if (operand.is_value() && !(symbol == "~" ? is_integer(operand) : is_number(operand))) {
    throw Error("cannot apply " + std::string(symbol) + " to " + describe(operand));
  }
  return make_arithmetic(symbol == "~" ? Operator::bit_xor : Operator::multiply, symbol,
                         std::move(operand), make_integer(symbol == "+" ? 1 : -1));
}

Expression make_binary(std::string_view symbol, Expression left, Expression right) {
  // In the order of ops::Operator.
  constexpr std::array<std::string_view, 20> symbols = {"+",   "-",  "*", "/",  "%",  "",   "min",
                                                        "max", "&",  "|", "^",  "<<", ">>", ">>>",
                                                        "==",  "!=", "<", "<=", ">",  ">="};
  if (symbol == "&&" || symbol == "||") {
    const Type boolean{Scalar::boolean};
    return make_node(Kind::logic, boolean,
                     {assign(std::move(left), boolean), assign(std::move(right), boolean)},
                     symbol == "||" ? 1 : 0);
  }
  if (symbol == "+" && (left.is(Scalar::string) || right.is(Scalar::string))) {
    return make_node(Kind::concat, {Scalar::string},
                     {make_to_text(std::move(left)), make_to_text(std::move(right))});
  }
  const auto op = static_cast<Operator>(std::ranges::find(symbols, symbol) - symbols.begin());
  return op >= Operator::equal ? make_comparison(op, symbol, std::move(left), std::move(right))
                               : make_arithmetic(op, symbol, std::move(left), std::move(right));
}

Expression make_choice(Expression condition, Expression yes, Expression no) {
  const bool is_foreign = yes.is_foreign() || no.is_foreign();
  Type type = yes.is_value() ? yes.type : no.type;
  if (is_number(yes) && is_number(no) && yes.type != no.type) {
    type.scalar = fits(no, yes.type.scalar) && is_integer(no) ? yes.type.scalar
                  : fits(yes, no.type.scalar) && is_integer(yes)
                      ? no.type.scalar
                      : std::max(promoted(yes), promoted(no));
  }
  // Without two typed branches, the type comes from where the result goes.
  const bool is_typed = !is_foreign && (yes.is_value() || no.is_value());
  Expression choice = make_foreign(Kind::choose, {assign(std::move(condition), {Scalar::boolean}),
                                                  std::move(yes), std::move(no)});
  choice.category = is_foreign ? Category::foreign : Category::null;
  return is_typed ? assign(std::move(choice), type) : choice;
}

Expression make_absolute(Expression operand) {
  if (operand.is_foreign()) {
    return make_foreign(Kind::absolute, {std::move(operand)});
  }
  const Type type{promoted(operand)};
  return make_node(Kind::absolute, type, {assign(std::move(operand), type)});
}

Expression make_to_text(Expression operand) {
  if (is_number(operand) || operand.is(Scalar::boolean) ||
      (operand.is_foreign() && operand.kind != Kind::choose)) {
    return make_node(Kind::to_text, {Scalar::string}, {std::move(operand)});
  }
  return assign(std::move(operand), {Scalar::string});
}

Expression count_to_time(Expression count, binlog::TimeUnit unit) {
  return make_node(Kind::to_time, {Scalar::timestamp}, {assign(std::move(count), {Scalar::int64})},
                   binlog::nanos_per(unit));
}

Expression time_to_count(Expression time, binlog::TimeUnit unit) {
  Expression nanos = converted(assign(std::move(time), {Scalar::timestamp}), Scalar::int64);
  if (unit == binlog::TimeUnit::nanos) {
    return nanos;
  }
  return make_arithmetic(Operator::floor_divide, "/", std::move(nanos),
                         make_integer(binlog::nanos_per(unit), Scalar::int64));
}

} // namespace tailrace::schema
