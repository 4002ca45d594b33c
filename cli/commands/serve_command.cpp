#include <fmt/format.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/daemon/config.hpp"
#include "tailrace/daemon/daemon.hpp"

namespace tailrace::cli {

void declare_serve_command(Command program) {
  struct Arguments {
    bool polls = false;
    bool only_checks = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command serve = program.subcommand(
      "serve", "Run the daemon: take in logs as they grow, answer clients and merge on schedule");
  serve.flag("--no-inotify", &arguments->polls, "Find changes by rescans alone");
  serve.flag("--check", &arguments->only_checks, "Only check the root's tailrace.toml");
  serve.footer(
      "Settings are in the root's tailrace.toml. SIGHUP reads it and the tokens again, and "
      "SIGTERM or Ctrl-C stops the daemon.");
  serve.on_root([arguments](const io::Root& root) {
    if (!arguments->only_checks) {
      return daemon::serve(root, {.may_use_inotify = !arguments->polls});
    }
    daemon::read_config(root);
    const io::Path path = daemon::config_path(root);
    fmt::print(stderr, "{} {}\n", path.string(),
               root.fs().stat(path) ? "has no mistakes" : "does not exist, so the defaults apply");
    return 0;
  });
}

} // namespace tailrace::cli
