#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/server_arguments.hpp"
#include "tailrace/daemon/flight/follow.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::cli {

void declare_follow_command(Command program) {
  struct Arguments {
    flight::FollowOptions options;
    std::string columns;
    std::string format = "csv";
    bool skips_snapshot = false;
  };
  const auto given = std::make_shared<Arguments>();
  flight::FollowOptions& options = given->options;
  Command follow = program.subcommand("follow", "Print a table's rows, then each as it arrives");
  follow.argument("TABLE", &options.request.table, "Namespace.Table").required();
  follow.argument("--where", &options.request.options.condition, "Only the rows that meet this")
      .value_name("SQL");
  follow.argument("--columns", &given->columns, "Only these columns").value_name("A,B");
  follow.flag("--new", &given->skips_snapshot, "Leave out the rows that are there already");
  follow
      .argument("--resume", &options.resume_file, "Keep the place in this file, and go on from it")
      .value_name("FILE");
  follow.argument("--format", &given->format, "How to write the rows; json is JSON Lines")
      .one_of({"csv", "json"});
  declare_server_arguments(follow, options.server);
  follow.footer("Example: tailrace follow Market.Trades --new --where \"Sym = 'AIG'\"");
  follow.on_root([given](const io::Root& root) {
    flight::FollowOptions chosen = given->options;
    if (!given->columns.empty()) {
      chosen.request.options.columns = schema::split_list(given->columns);
    }
    chosen.request.options.wants_snapshot = !given->skips_snapshot;
    chosen.format = given->format == "csv" ? query::Format::csv : query::Format::json;
    flight::follow(root, std::move(chosen), stdout);
    return 0;
  });
}

} // namespace tailrace::cli
