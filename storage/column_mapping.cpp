#include "tailrace/storage/column_mapping.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/expression/operations.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;
using binlog::Scalar;
using binlog::Type;

void widen_into(const ColumnView& stored, ColumnBuffer& out) {
  const Type wanted = out.type();
  if (wanted.is_array) {
    for (std::size_t row = 0; row < stored.rows; ++row) {
      if (stored.is_null(row)) {
        out.push_null();
      } else {
        widen_into(stored.array_at(row), out.elements());
        out.end_array();
      }
    }
    return;
  }
  const binlog::Int128 factor = ops::power_of_ten(wanted.scale - stored.type.scale);
  binlog::visit(stored.type.scalar, [&]<class From>(From) {
    binlog::visit(wanted.scalar, [&]<class To>(To) {
      if constexpr (!binlog::is_text_v<From> && !binlog::is_text_v<To> &&
                    sizeof(To) >= sizeof(From)) {
        for (std::size_t row = 0; row < stored.rows; ++row) {
          stored.is_null(row) ? out.push_null()
                              : out.push(static_cast<To>(static_cast<To>(stored.at<From>(row)) *
                                                         static_cast<To>(factor)));
        }
      }
    });
  });
}

} // namespace

MappedColumn map_column(const std::optional<ColumnView>& stored, std::size_t rows, Type wanted) {
  if (stored && stored->type == wanted) {
    return {*stored, nullptr};
  }
  if (stored && !schema::can_widen(stored->type, wanted)) {
    throw Error(fmt::format("a column stored as {} cannot be read as {}", type_name(stored->type),
                            type_name(wanted)));
  }
  const auto buffer = std::make_shared<ColumnBuffer>(wanted);
  if (stored) {
    widen_into(*stored, *buffer);
  }
  while (buffer->rows() < rows) {
    buffer->push_null();
  }
  return {buffer->view(), buffer};
}

Bounds map_bounds(const Bounds& bounds, Type stored, Type wanted) {
  const auto is_real = [](Type type) {
    return type.scalar == Scalar::float32 || type.scalar == Scalar::float64;
  };
  if (!bounds.has_values() || stored.is_array) {
    return bounds;
  }
  if (is_real(wanted) && !is_real(stored)) {
    return {order_key(static_cast<double>(bounds.min)), order_key(static_cast<double>(bounds.max)),
            bounds.has_nulls};
  }
  // A clamped key stays clamped, and a factor past 10^19 clamps every key but zero.
  const binlog::Int128 factor = ops::power_of_ten(std::min(wanted.scale - stored.scale, 19));
  return {order_key(bounds.min * factor), order_key(bounds.max * factor), bounds.has_nulls};
}

} // namespace tailrace::storage
