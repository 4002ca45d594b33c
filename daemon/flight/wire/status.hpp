#pragma once

// Our exceptions as Arrow's statuses, and back.

#include <arrow/flight/types.h>

#include "tailrace/daemon/flight/service.hpp"

namespace tailrace::flight {

/// Of the exception that is being handled.
arrow::Status failure_status();

/// Throws a failure as a CallError, or else an Error.
void check_call(const arrow::Status& status);

template <class T> T call_value(arrow::Result<T> result) {
  check_call(result.status());
  return std::move(result).ValueUnsafe();
}

/// What `action` returns, which is a Status or a Result; or else what it throws.
template <class Action> auto guarded(Action action) -> decltype(action()) {
  try {
    return action();
  } catch (...) {
    return failure_status();
  }
}

} // namespace tailrace::flight
