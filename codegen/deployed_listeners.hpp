#pragma once

#include <memory>

#include "tailrace/io/root.hpp"
#include "tailrace/listeners/listener_source.hpp"

namespace tailrace::codegen {

/// The generated listeners of the tables deployed to a root. Each is loaded when a log first needs
/// it, and compiled then if the cache has no sound copy for this release.
std::unique_ptr<listeners::ListenerSource> deployed_listeners(const io::Root& root);

} // namespace tailrace::codegen
