#pragma once

#include <cstddef>
#include <vector>

#include "tailrace/query/arrow_rows.hpp"

namespace tailrace::query {

struct MessageSlice {
  ArrowBatch rows;
  /// The row of the whole batch that follows it.
  std::size_t end = 0;
};

/// Cuts a batch, without copying, into parts that stay well under the 4 MB to which gRPC clients
/// limit a message by default. Only a part of one row can be larger.
std::vector<MessageSlice> message_slices(const ArrowBatch& batch);

} // namespace tailrace::query
