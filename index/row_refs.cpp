#include "tailrace/index/row_refs.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace tailrace::index {
namespace {

using binlog::ColumnBuffer;
using binlog::ColumnView;

RowRef ref_ahead(std::span<const RowRef> rows, std::size_t i) {
  return rows[std::min(i + prefetch_lead, rows.size() - 1)];
}

template <class T>
void gather_numbers(std::span<const ColumnView> parts, std::span<const RowRef> rows,
                    ColumnBuffer& result) {
  static constexpr T nothing{};
  std::vector<const char*> values;
  bool has_nulls = false;
  for (const ColumnView& part : parts) {
    values.push_back(part.values);
    has_nulls |= part.validity != nullptr;
  }
  const auto address = [&](RowRef ref) -> const void* {
    return ref.is_none() ? static_cast<const void*>(&nothing)
                         : values[ref.part] + (ref.row * sizeof(T));
  };
  const auto gathered = std::make_unique_for_overwrite<T[]>(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(address(ref_ahead(rows, i)));
    gathered[i] = io::load<T>(address(rows[i]));
    has_nulls |= rows[i].is_none();
  }
  binlog::ValidityBuffer validity;
  for (std::size_t i = 0; has_nulls && i < rows.size(); ++i) {
    if (rows[i].is_none() || parts[rows[i].part].is_null(rows[i].row)) {
      validity.set_null(i);
    }
  }
  result.append({.type = result.type(),
                 .rows = rows.size(),
                 .validity = validity.bits(rows.size()),
                 .values = reinterpret_cast<const char*>(gathered.get())});
}

void gather_entries(std::span<const ColumnView> parts, std::span<const RowRef> rows,
                    ColumnBuffer& result) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (const RowRef ahead = ref_ahead(rows, i); !ahead.is_none()) {
      const ColumnView& later = parts[ahead.part];
      __builtin_prefetch(later.codes != nullptr
                             ? later.codes + (ahead.row * later.code_bytes)
                             : static_cast<const void*>(later.offsets + ahead.row));
    }
    if (const RowRef ref = rows[i]; ref.is_none() || parts[ref.part].is_null(ref.row)) {
      result.push_null();
    } else if (result.type().is_array) {
      result.push_row(parts[ref.part], ref.row);
    } else {
      result.push(parts[ref.part].at<std::string_view>(ref.row));
    }
  }
}

} // namespace

std::vector<std::uint32_t> all_rows(std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::ranges::iota(rows, 0U);
  return rows;
}

ColumnBuffer gather_rows(binlog::Type type, std::span<const ColumnView> parts,
                         std::span<const RowRef> rows) {
  ColumnBuffer result(type);
  binlog::visit(type.scalar, [&]<class T>(T) {
    if constexpr (!binlog::is_text_v<T>) {
      if (!type.is_array) {
        return gather_numbers<T>(parts, rows, result);
      }
    }
    gather_entries(parts, rows, result);
  });
  return result;
}

} // namespace tailrace::index
