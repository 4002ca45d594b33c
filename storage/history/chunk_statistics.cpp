#include "tailrace/storage/history/chunk_encoder.hpp"

namespace tailrace::storage {
namespace {

constexpr std::size_t max_text_bytes = 256;

template <class T> std::string plain(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

double number_of(std::int64_t order_key) {
  return std::bit_cast<double>(order_key ^
                               (order_key < 0 ? std::numeric_limits<std::int64_t>::max() : 0));
}

template <class T> ChunkStatistics range_of_floats(const Bounds& bounds) {
  const double min = number_of(bounds.min);
  const double max = number_of(bounds.max);
  // The format asks for a minimum of zero to be negative, so that it covers both zeros.
  return {0, plain(static_cast<T>(min == 0 ? -0.0 : min)), plain(static_cast<T>(max)),
          !std::isnan(max)};
}

ChunkStatistics range_of_text(const binlog::ColumnView& column) {
  const binlog::ColumnView entries = column.codes != nullptr ? column.dictionary() : column;
  std::optional<std::string_view> min;
  std::string_view max;
  for (std::size_t row = 0; row < entries.rows; ++row) {
    if (!entries.is_null(row)) {
      const std::string_view text = entries.entry(row);
      min = std::min(min.value_or(text), text);
      max = std::max(max, text);
    }
  }
  if (!min || std::max(min->size(), max.size()) > max_text_bytes) {
    return {};
  }
  return {0, std::string(*min), std::string(max), true};
}

} // namespace

ChunkStatistics statistics_of(const binlog::ColumnView& column, const Bounds& bounds) {
  if (column.type.is_array || !bounds.has_values()) {
    return {};
  }
  switch (physical_type(column.type)) {
  case Physical::boolean:
    return {0, plain(bounds.min != 0), plain(bounds.max != 0), true};
  case Physical::int32:
    return {0, plain(static_cast<std::int32_t>(bounds.min)),
            plain(static_cast<std::int32_t>(bounds.max)), true};
  case Physical::int64:
    return {0, plain(bounds.min), plain(bounds.max), true};
  case Physical::float32:
    return range_of_floats<float>(bounds);
  case Physical::float64:
    return range_of_floats<double>(bounds);
  case Physical::text:
    return range_of_text(column);
  case Physical::wide_decimal:
    break;
  }
  return {};
}

} // namespace tailrace::storage
