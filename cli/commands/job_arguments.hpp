#pragma once

// What the commands that work on history share.

#include <cstdint>
#include <optional>
#include <string>

#include "tailrace/cli/command.hpp"
#include "tailrace/merge/job_options.hpp"

namespace tailrace::cli {

struct JobArguments {
  std::optional<std::string> memory;
  std::optional<std::uint64_t> threads;

  /// Declares `--memory` and `--threads`. The action must keep this object alive.
  void declare(Command command);
  /// Results go to standard output, and a progress bar to standard error when that is a terminal.
  merge::JobOptions options(const io::Root& root) const;
};

} // namespace tailrace::cli
