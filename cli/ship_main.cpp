#include <fmt/format.h>

#include "tailrace/cli/command.hpp"
#include "tailrace/daemon/ship/shipper.hpp"

int main(int argc, char** argv) {
  using namespace tailrace;
  std::string configuration = "/etc/tailrace/ship.toml";
  ship::ShipperOptions options;
  bool only_checks = false;
  const auto run = [&] {
    if (only_checks) {
      fmt::print("{}", ship::describe_routes(configuration));
      return 0;
    }
    options.configuration = configuration;
    return ship::run_shipper(options);
  };
  return cli::run_program(
      "tailrace-ship", "Mirrors this host's logs to Tailrace servers, exactly once.", argc, argv,
      [&](cli::Command program) {
        program.argument("--config", &configuration, "The log folder, servers and routes")
            .value_name("FILE");
        program.flag("--once", &options.once, "Ship what the logs hold now, and exit");
        program.flag("--check", &only_checks,
                     "Check the configuration and show each source's servers, without connecting");
        program.flag("--dry-run", &options.dry_run,
                     "Ship, but only say which logs would be deleted");
        program.footer("The least configuration:\n  logs = \"/var/log/tailrace\"\n  [[server]]\n"
                       "  address = \"db1.example.com:7462\"\n  token_file = \"db1.token\"");
        program.on_run(run);
      });
}
