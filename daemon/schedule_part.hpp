#pragma once

#include "tailrace/daemon/part.hpp"

namespace tailrace::daemon {

/// Runs history's `Maintenance` in the background.
std::unique_ptr<Part> start_schedule(const PartContext& context, const Config& config);

} // namespace tailrace::daemon
