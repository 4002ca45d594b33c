#pragma once

// What the commands that read users' files share.

#include "tailrace/cli/command.hpp"
#include "tailrace/ingest/files/read_options.hpp"

namespace tailrace::cli {

/// Declares `--partition` and every other option of `options`, which the action must keep alive.
/// Notes go to standard error, and so does a progress bar when that is a terminal.
void declare_read_options(Command command, ingest::ReadOptions& options);
/// Only those that need no table.
void declare_format_options(Command command, ingest::ReadOptions& options);

} // namespace tailrace::cli
