#pragma once

#include <span>

#include "tailrace/io/root.hpp"
#include "tailrace/listeners/plugin.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::codegen {

/// One listener for each of `schema::log_formats`, callable for the life of the process.
///
/// They come from `$TAILRACE_LISTENER_CACHE`, else `<root>/listeners`, always on the real disk. A
/// file there is named by a hash of all that went into it, and is compiled when it is missing or
/// damaged. Any thread or process may call this. Throws an Error with the compiler's message.
std::span<const listeners::FrameListener> load_listeners(const io::Root& root,
                                                         const schema::Table& table);

} // namespace tailrace::codegen
