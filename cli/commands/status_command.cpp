#include <fmt/format.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/scope_arguments.hpp"
#include "tailrace/daemon/status_report.hpp"

namespace tailrace::cli {

void declare_status_command(Command program) {
  struct Arguments {
    ScopeArguments scope;
    bool is_json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      program.subcommand("status", "Show how each location is doing; exits 1 when any is stuck");
  arguments->scope.declare(command);
  command.flag("--json", &arguments->is_json, "Print one JSON object");
  command.on_root([arguments](const io::Root& root) {
    const ingest::Status status = ingest::StatusReader(root).read(arguments->scope.resolve(root));
    fmt::print("{}", arguments->is_json ? daemon::status_json(status) + "\n"
                                        : daemon::status_text(status));
    return status.is_healthy() ? 0 : 1;
  });
}

} // namespace tailrace::cli
