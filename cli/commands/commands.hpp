#pragma once

// The subcommands of `tailrace`. Each file here declares one group.

#include "tailrace/cli/command.hpp"

namespace tailrace::cli {} // namespace tailrace::cli
