#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::merge {

/// A hash of each row's values and nulls, the same however the columns are laid out.
std::vector<std::uint64_t> hash_rows(std::span<const storage::MappedColumn> columns,
                                     std::size_t rows);

} // namespace tailrace::merge
