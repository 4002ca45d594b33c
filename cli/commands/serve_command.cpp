#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/daemon/daemon.hpp"

namespace tailrace::cli {

void declare_serve_command(Command program) {
  Command serve = program.subcommand("serve", "Take in logs as they grow, until SIGTERM or Ctrl-C");
  const auto polls = std::make_shared<bool>();
  serve.flag("--no-inotify", polls.get(), "Find changes by rescans alone");
  serve.on_root(
      [polls](const io::Root& root) { return daemon::serve(root, {.uses_inotify = !*polls}); });
}

} // namespace tailrace::cli
