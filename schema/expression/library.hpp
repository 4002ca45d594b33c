#pragma once

// The functions, methods and constants that expressions may use. Each call throws an Error for a
// name that is not one of them, or for operands that do not fit.

#include <optional>

#include "tailrace/schema/expression/expression.hpp"

namespace tailrace::schema {

/// `name` may be qualified, as in `DBTimeUtils.nanosToTime`; a constructor is `new DBDateTime`.
Expression make_function_call(std::string_view name, std::vector<Expression> arguments, Host host);
Expression make_method_call(Expression object, std::string_view name,
                            std::vector<Expression> arguments, Host host);
Expression make_field(Expression object, std::string_view name, Host host);
Expression make_subscript(Expression array, Expression index, Host host);
/// `true`, `null`, `Double.NaN`, `QueryConstants.NULL_LONG` and the like.
std::optional<Expression> find_constant(std::string_view name);

} // namespace tailrace::schema
