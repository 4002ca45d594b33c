#include "tailrace/storage/valid_text.hpp"

#include <boost/locale/utf.hpp>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/io/escaping.hpp"
#include "tailrace/storage/vectorized.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

TAILRACE_VECTORIZED bool is_ascii(std::string_view text) { return io::is_ascii(text); }

/// How many leading bytes are whole characters.
std::size_t valid_prefix(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char *next = text.data(), *end = next + text.size(); next != end;) {
    const char* start = next;
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, end);
    if (decoded == utf::illegal || decoded == utf::incomplete) {
      return static_cast<std::size_t>(start - text.data());
    }
  }
  return text.size();
}

bool is_valid(const ColumnView& column) {
  if (column.rows == 0) {
    return true;
  }
  if (column.codes != nullptr) {
    return is_valid(column.dictionary());
  }
  const std::uint32_t first = column.offsets[0];
  const std::uint32_t size = column.offsets[column.rows] - first;
  if (column.type.is_array) {
    return is_valid(column.elements->slice(first, size));
  }
  if (is_ascii({column.values + first, size})) {
    return true;
  }
  for (std::size_t row = 0; row < column.rows; ++row) {
    const std::string_view text = column.entry(row);
    if (!is_ascii(text) && valid_prefix(text) != text.size()) {
      return false;
    }
  }
  return true;
}

void repair_into(const ColumnView& column, binlog::ColumnBuffer& out) {
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (column.is_null(row)) {
      out.push_null();
    } else if (column.type.is_array) {
      repair_into(column.array_at(row), out.elements());
      out.end_array();
    } else {
      out.push(std::string_view(valid_utf8(column.at<std::string_view>(row))));
    }
  }
}

} // namespace

std::string valid_utf8(std::string_view text) {
  std::string valid;
  for (std::size_t good = valid_prefix(text); good < text.size(); good = valid_prefix(text)) {
    valid.append(text.substr(0, good)).append("\\x").append(io::to_hex(text.substr(good, 1)));
    text.remove_prefix(good + 1);
  }
  return valid.append(text);
}

MappedColumn with_valid_utf8(const ColumnView& column) {
  if (column.type.scalar != binlog::Scalar::string || is_valid(column)) {
    return {column, nullptr};
  }
  const auto repaired = std::make_shared<binlog::ColumnBuffer>(column.type);
  repair_into(column, *repaired);
  return {repaired->view(), repaired};
}

} // namespace tailrace::storage
