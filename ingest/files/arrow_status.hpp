#pragma once

// Turns the failures of the Arrow library into Errors, without including it.

#include <string>
#include <utility>

#include "tailrace/io/error.hpp"

namespace tailrace::ingest {

template <class Status>
void check_status(const Status& status, const std::string& failure, const std::string& where) {
  if (!status.ok()) {
    throw Error(failure + ": " + status.message(), where);
  }
}

template <class Result>
auto value_of(Result result, const std::string& failure, const std::string& where) {
  check_status(result.status(), failure, where);
  return std::move(result).ValueUnsafe();
}

} // namespace tailrace::ingest
