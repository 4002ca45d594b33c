#pragma once

// The status of a root, for people and for programs.

#include <string>

#include "tailrace/daemon/root_status.hpp"

namespace tailrace::daemon {

struct StatusStyle {
  /// Otherwise sound locations whose rows were all purged are only counted.
  bool lists_purged = false;
  bool has_colour = false;
};

/// Tables of the locations and the expected sources, and then causes, remedies and notes.
std::string status_text(const RootStatus& status, StatusStyle style = {});
/// One JSON object. docs/operations.md lists its fields.
std::string status_json(const RootStatus& status);

} // namespace tailrace::daemon
