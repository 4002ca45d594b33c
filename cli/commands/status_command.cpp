#include <fmt/format.h>
#include <unistd.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/scope_arguments.hpp"
#include "tailrace/daemon/runtime/tokens.hpp"
#include "tailrace/daemon/status_report.hpp"

namespace tailrace::cli {

void declare_status_command(Command program) {
  struct Arguments {
    ScopeArguments scope;
    bool is_json = false;
    bool lists_all = false;
    bool wants_page = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand(
      "status",
      "Show how each location is doing; exits 1 when anything is stuck, silent or failed");
  arguments->scope.declare(command);
  command.flag("--json", &arguments->is_json, "Print one JSON object");
  command.flag("--all", &arguments->lists_all, "Also list locations whose rows were all purged");
  command.flag("--page", &arguments->wants_page,
               "Only print a link to the daemon's status page, with the token in it");
  command.on_root([arguments](const io::Root& root) {
    if (arguments->wants_page) {
      const std::string url = daemon::find_endpoint(root, "http").url;
      fmt::print("{}/#token={}\n", url,
                 io::escape_name(daemon::find_token(root, daemon::Access::read_only)));
      return 0;
    }
    const ingest::Scope scope = arguments->scope.resolve(root);
    const daemon::RootStatus status = daemon::RootStatusReader(root).read(scope);
    const daemon::StatusStyle style{.lists_purged = arguments->lists_all || scope.partition,
                                    .has_colour = ::isatty(STDOUT_FILENO) == 1 &&
                                                  std::getenv("NO_COLOR") == nullptr};
    fmt::print("{}", arguments->is_json ? daemon::status_json(status) + "\n"
                                        : daemon::status_text(status, style));
    return status.is_healthy() ? 0 : 1;
  });
}

} // namespace tailrace::cli
