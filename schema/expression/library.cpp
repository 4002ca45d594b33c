#include "tailrace/schema/expression/library.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "tailrace/schema/cpp_names.hpp"
#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;
using binlog::TimeUnit;
using binlog::Type;
using Kind = Expression::Kind;

struct TimeCalls {
  TimeUnit unit;
  std::array<std::string_view, 4> to_time;
  /// As functions or as methods.
  std::array<std::string_view, 4> to_count;
};

constexpr std::array<TimeCalls, 4> time_calls = {{
    {TimeUnit::nanos,
     {"nanosToTime", "epochNanosToInstant", "new DBDateTime", "new DateTime"},
     {"getNanos", "epochNanos", "nanos"}},
    {TimeUnit::micros, {"microsToTime", "epochMicrosToInstant"}, {"getMicros", "epochMicros"}},
    {TimeUnit::millis,
     {"millisToTime", "epochMillisToInstant", "ofEpochMilli"},
     {"getMillis", "epochMillis", "millis", "toEpochMilli"}},
    {TimeUnit::seconds,
     {"secondsToTime", "epochSecondsToInstant", "ofEpochSecond"},
     {"getEpochSecond", "epochSeconds"}},
}};

/// `Class.member`, without the package.
std::string_view last_two_parts(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? name : name.substr(name.rfind('.', dot - 1) + 1);
}

Expression make_hash(Expression value) {
  if (!is_number(value) && !value.is(Scalar::boolean) && !value.is(Scalar::string) &&
      !value.is(Scalar::timestamp)) {
    throw Error("cannot hash " + describe(value), "",
                "hashCode takes a String, number, Boolean or DateTime; cast to one of those");
  }
  return make_node(Kind::hash_code, {Scalar::int32}, {std::move(value)});
}

/// An array codec's `decodeStatic` or `encodeStatic`. Logs hold arrays as arrays, so it has work
/// to do only on a byte[].
Expression apply_codec(std::string_view name, Expression value, Host host) {
  const std::string_view codec = last_two_parts(name);
  const std::size_t end = codec.find("ArrayCodec.");
  const auto type = end == std::string_view::npos
                        ? std::nullopt
                        : find_data_type(std::string(codec.substr(0, end)) + "[]");
  if (!type) {
    throw Error(std::string(codec) + " is not supported", "",
                "use an array codec, such as DoubleArrayCodec, or leave the setter out");
  }
  if (host == Host::listener && type->is_array && value.is(Scalar::bytes) &&
      name.ends_with("decodeStatic")) {
    return make_node(Kind::decode_array, *type, {std::move(value)});
  }
  return assign(std::move(value), *type);
}

/// The calls of one operand, which is the argument of a function or the object of a method.
std::optional<Expression> apply_unary(std::string_view name, Expression& value) {
  for (const TimeCalls& calls : time_calls) {
    if (contains(calls.to_time, name)) {
      return count_to_time(std::move(value), calls.unit);
    }
    if (contains(calls.to_count, name)) {
      return time_to_count(std::move(value), calls.unit);
    }
  }
  if (name == "abs") {
    return make_absolute(std::move(value));
  }
  if (name == "hashCode") {
    return make_hash(std::move(value));
  }
  if (name == "toString" || name == "String.valueOf") {
    return make_to_text(std::move(value));
  }
  if (name == "isNull") {
    return make_binary("==", std::move(value), {});
  }
  if (name == "ofEpochDay") {
    return make_node(Kind::convert, {Scalar::date}, {assign(std::move(value), {Scalar::int32})});
  }
  if (name == "ofNanoOfDay") {
    return make_node(Kind::convert, {Scalar::time}, {assign(std::move(value), {Scalar::int64})});
  }
  if (name.ends_with("Value")) { // doubleValue, intValue and the like
    if (const auto type = find_data_type(name.substr(0, name.size() - 5))) {
      return cast(std::move(value), type);
    }
  }
  return std::nullopt;
}

Expression make_decimal(std::vector<Expression> arguments) {
  constexpr std::uint8_t precision = 38;
  arguments.resize(2, make_integer(0));
  const std::int64_t scale = arguments[1].integer;
  if (arguments[1].kind != Kind::literal || !is_integer(arguments[1]) || scale < 0 ||
      scale > precision) {
    throw Error("the scale must be a number from 0 to 38", "",
                "write BigDecimal.valueOf(digits, 4)");
  }
  return make_node(Kind::rescale,
                   {Scalar::decimal, false, precision, static_cast<std::uint8_t>(scale)},
                   {assign(std::move(arguments[0]), {Scalar::int64})}, scale);
}

Expression make_member(Kind kind, std::string_view name, std::vector<Expression> operands) {
  if (cpp_identifier(name) != name) {
    throw Error(std::string(name) + " cannot be the name of a C++ member", "",
                "give the application's class a member of another name");
  }
  Expression node = make_foreign(kind, std::move(operands));
  node.text = name;
  return node;
}

Error unknown_call(std::string_view what, std::string_view name, std::size_t arguments,
                   const std::vector<std::string>& known) {
  return Error("there is no " + std::string(what) + " " + std::string(name) + " that takes " +
                   std::to_string(arguments) + (arguments == 1 ? " argument" : " arguments"),
               "", suggest(last_part(name), known));
}

} // namespace

Expression make_function_call(std::string_view name, std::vector<Expression> arguments, Host host) {
  const std::string_view last = last_part(name);
  if (last_two_parts(name) == "BigDecimal.valueOf" && !arguments.empty() && arguments.size() <= 2) {
    return make_decimal(std::move(arguments));
  }
  if (arguments.size() == 2 && (last == "min" || last == "max")) {
    return make_binary(last, std::move(arguments[0]), std::move(arguments[1]));
  }
  if (arguments.size() == 1) {
    if (last == "decodeStatic" || last == "encodeStatic") {
      return apply_codec(name, std::move(arguments[0]), host);
    }
    if (auto call = apply_unary(last == "valueOf" ? last_two_parts(name) : last, arguments[0])) {
      return std::move(*call);
    }
  }
  throw unknown_call("function", name, arguments.size(),
                     {"nanosToTime", "microsToTime", "millisToTime", "secondsToTime", "abs", "min",
                      "max", "isNull", "decodeStatic", "ofEpochDay", "ofNanoOfDay",
                      "String.valueOf", "BigDecimal.valueOf"});
}

Expression make_method_call(Expression object, std::string_view name,
                            std::vector<Expression> arguments, Host host) {
  if (object.is_foreign()) {
    for (const Expression& argument : arguments) {
      if (argument.kind != Kind::literal && !argument.is_foreign()) {
        throw Error("the arguments of an application's method must be literals or objects");
      }
    }
    arguments.insert(arguments.begin(), std::move(object));
    return make_member(Kind::call, name, std::move(arguments));
  }
  if (name == "equals" && arguments.size() == 1) {
    return make_binary("==", std::move(object), std::move(arguments[0]));
  }
  if (arguments.empty()) {
    if (name == "length" || name == "size" || name == "isEmpty") {
      Expression length = make_field(std::move(object), "length", host);
      return name == "isEmpty" ? make_binary("==", std::move(length), make_integer(0)) : length;
    }
    if (auto call = apply_unary(name, object)) {
      return std::move(*call);
    }
  }
  throw unknown_call(describe(object) + " method", name, arguments.size(),
                     {"hashCode", "length", "isEmpty", "equals", "toString", "getNanos",
                      "getMicros", "getMillis", "getEpochSecond", "doubleValue"});
}

Expression make_field(Expression object, std::string_view name, Host host) {
  if (object.is_foreign()) {
    return make_member(Kind::member, name, {std::move(object)});
  }
  if (name != "length" || !(object.is(Scalar::string) || object.type.is_array)) {
    throw Error(describe(object) + " has no field " + std::string(name), "",
                "an array or String has a length; a method needs its parentheses");
  }
  if (object.kind == Kind::writable_partitions) {
    return make_integer(object.integer);
  }
  if (host == Host::logger && object.type.is_array) {
    return assign(make_foreign(Kind::size, {std::move(object)}), {Scalar::int32});
  }
  return make_node(Kind::length, {Scalar::int32}, {std::move(object)});
}

Expression make_subscript(Expression array, Expression index, Host host) {
  index = assign(std::move(index), {Scalar::int64});
  if (array.kind == Kind::writable_partitions) {
    return index;
  }
  if (array.is_foreign()) {
    return make_foreign(Kind::subscript, {std::move(array), std::move(index)});
  }
  if (!array.type.is_array) {
    throw Error("cannot subscript " + describe(array), "", "only arrays have elements");
  }
  const Type element = array.type.element();
  std::vector<Expression> operands{std::move(array), std::move(index)};
  return host == Host::logger ? assign(make_foreign(Kind::subscript, std::move(operands)), element)
                              : make_node(Kind::element, element, std::move(operands));
}

std::optional<Expression> find_constant(std::string_view name) {
  using Real = std::numeric_limits<double>;
  constexpr std::array<std::string_view, 9> nulls = {"NULL_BOOLEAN", "NULL_BYTE", "NULL_SHORT",
                                                     "NULL_INT",     "NULL_LONG", "NULL_FLOAT",
                                                     "NULL_DOUBLE",  "NULL_CHAR", "null"};
  if (contains(nulls, last_part(name))) {
    return Expression{};
  }
  const std::vector<std::pair<std::string_view, Expression>> constants = {
      {"true", make_integer(1, Scalar::boolean)},
      {"false", make_integer(0, Scalar::boolean)},
      {"Boolean.TRUE", make_integer(1, Scalar::boolean)},
      {"Boolean.FALSE", make_integer(0, Scalar::boolean)},
      {"Integer.MIN_VALUE", make_integer(INT32_MIN)},
      {"Integer.MAX_VALUE", make_integer(INT32_MAX)},
      {"Long.MIN_VALUE", make_integer(INT64_MIN, Scalar::int64)},
      {"Long.MAX_VALUE", make_integer(INT64_MAX, Scalar::int64)},
      {"Float.NaN", make_real(Real::quiet_NaN(), Scalar::float32)},
      {"Double.NaN", make_real(Real::quiet_NaN(), Scalar::float64)},
      {"Double.POSITIVE_INFINITY", make_real(Real::infinity(), Scalar::float64)},
      {"Double.NEGATIVE_INFINITY", make_real(-Real::infinity(), Scalar::float64)},
  };
  for (const auto& [known, value] : constants) {
    if (known == last_two_parts(name)) {
      return value;
    }
  }
  return std::nullopt;
}

} // namespace tailrace::schema
