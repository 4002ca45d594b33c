#pragma once

// Builds typed expressions by Java's rules. Each function throws an Error for operands that do not
// fit.

#include <optional>

#include "tailrace/schema/expression/expression.hpp"

namespace tailrace::schema {

Expression make_node(Expression::Kind kind, binlog::Type type, std::vector<Expression> operands,
                     std::int64_t integer = 0);
Expression make_foreign(Expression::Kind kind, std::vector<Expression> operands,
                        std::int64_t integer = 0);
Expression make_variable(std::size_t number, binlog::Type type);
Expression make_integer(std::int64_t value, binlog::Scalar scalar = binlog::Scalar::int32);
Expression make_real(double value, binlog::Scalar scalar);
Expression make_text(std::string value);

bool is_integer(const Expression& operand);
bool is_number(const Expression& operand);
/// Its type, for a message.
std::string describe(const Expression& operand);

/// What assignment does: widens, but never narrows a number or guesses a time's unit.
Expression assign(Expression value, binlog::Type wanted);
/// `wanted` is empty for an application's class.
Expression cast(Expression value, std::optional<binlog::Type> wanted);

/// `symbol` is one of Java's operators; for two operands also `min` or `max`.
Expression make_unary(std::string_view symbol, Expression operand);
Expression make_binary(std::string_view symbol, Expression left, Expression right);
Expression make_choice(Expression condition, Expression yes, Expression no);
Expression make_absolute(Expression operand);
Expression make_to_text(Expression operand);

/// Between a DateTime and a count of units since 1970.
Expression count_to_time(Expression count, binlog::TimeUnit unit);
Expression time_to_count(Expression time, binlog::TimeUnit unit);

} // namespace tailrace::schema
