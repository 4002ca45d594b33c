#pragma once

// The status of a root, for people and for programs.

#include <string>

#include "tailrace/ingest/status.hpp"

namespace tailrace::daemon {

/// A table of the locations, and then causes, remedies and notes.
std::string status_text(const ingest::Status& status);
/// One JSON object. docs/operations.md lists its fields.
std::string status_json(const ingest::Status& status);

} // namespace tailrace::daemon
