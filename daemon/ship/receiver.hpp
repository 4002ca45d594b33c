#pragma once

#include "tailrace/daemon/part.hpp"

namespace tailrace::ship {

/// The daemon's part that takes logs from `tailrace-ship`. Null unless `[ship] listen` is set.
std::unique_ptr<daemon::Part> start_receiver(const daemon::PartContext& context,
                                             const daemon::Config& config);

} // namespace tailrace::ship
