#pragma once

#include <cstddef>
#include <span>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/schema/expression/expression.hpp"

namespace tailrace::schema {

/// Computes an expression of Host::evaluator for each row. `variables` has a view at the number of
/// each variable that it reads; one with a single row is a constant. Throws an Error for a time or
/// decimal out of range.
binlog::ColumnBuffer evaluate(const Expression& expression,
                              std::span<const binlog::ColumnView> variables, std::size_t rows);

} // namespace tailrace::schema
