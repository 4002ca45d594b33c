#pragma once

// Rows as Arrow record batches, named without including Arrow.

#include <functional>
#include <memory>
#include <utility>

#include "tailrace/io/error.hpp"

namespace arrow {
class RecordBatch;
class Schema;
} // namespace arrow

namespace tailrace::query {

using ArrowBatch = std::shared_ptr<arrow::RecordBatch>;

struct ArrowRows {
  std::shared_ptr<arrow::Schema> schema;
  /// Null at the end. It throws when the rest cannot be had.
  std::function<ArrowBatch()> next;
};

/// Throws an arrow::Status that is a failure as an Error.
template <class Status> void check_arrow(const Status& status) {
  if (!status.ok()) {
    throw Error(status.message());
  }
}

/// The same for an arrow::Result.
template <class Result> auto arrow_value(Result result) {
  check_arrow(result.status());
  return std::move(result).ValueUnsafe();
}

} // namespace tailrace::query
