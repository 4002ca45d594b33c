#pragma once

#include "tailrace/daemon/part.hpp"

namespace tailrace::flight {

/// Arrow Flight SQL, bulk ingest and subscriptions.
std::unique_ptr<daemon::Part> start_flight(const daemon::PartContext& context,
                                           const daemon::Config& config);

} // namespace tailrace::flight
