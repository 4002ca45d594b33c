#include <fmt/format.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/daemon/root_status.hpp"
#include "tailrace/query/analytics/cursors.hpp"

namespace tailrace::cli {
namespace {

struct CursorArguments {
  std::string table;
  std::string id;
  std::string token;
  bool dry_run = false;
};

} // namespace

void declare_incremental_commands(Command program) {
  const auto given = std::make_shared<CursorArguments>();
  Command group = program.subcommand("incremental", "Manage the cursors of incremental jobs");

  Command begin =
      group.subcommand("begin", "Pin the table as it is now, and print a token for a job");
  begin.argument("TABLE", &given->table, "As Namespace.Table").required();
  begin.argument("ID", &given->id, "The cursor").required();
  begin.footer("The job reads incremental('Namespace.Table', 'ID', 'DAY', token := 'TOKEN').");
  begin.on_root([given](const io::Root& root) {
    fmt::println("{}", query::begin_cursor(root, given->table, given->id));
    return 0;
  });

  Command commit = group.subcommand("commit", "Move the cursor past the rows that a token pinned");
  commit.argument("ID", &given->id, "The cursor").required();
  commit.argument("TOKEN", &given->token, "As `begin` printed it").required();
  commit.on_root([given](const io::Root& root) {
    query::commit_pin(root, query::read_pin(root, given->id, given->token));
    return 0;
  });

  group.subcommand("list", "Show each cursor's last commit").on_root([](const io::Root& root) {
    const auto cursors = query::list_cursors(root);
    if (cursors.empty()) {
      fmt::println(stderr, "No cursor has been committed in {}.", root.path().string());
    }
    for (const query::Pin& cursor : cursors) {
      fmt::println("{}\t{}\tlast event {}\tread at {}", cursor.id, cursor.table.text(),
                   cursor.last_event().transform(daemon::utc_text).value_or("none"),
                   daemon::utc_text(cursor.taken_nanos));
    }
    return 0;
  });

  Command reset =
      group.subcommand("reset", "Forget a cursor, so that its next run gives everything");
  reset.argument("ID", &given->id, "The cursor").required();
  reset.flag("--dry-run", &given->dry_run, "Only check that it exists");
  reset.on_root([given](const io::Root& root) {
    if (!query::reset_cursor(root, given->id, given->dry_run)) {
      throw Error("there is no such cursor", given->id, "`tailrace incremental list` shows them");
    }
    fmt::println("{} {}", given->dry_run ? "would reset" : "reset", given->id);
    return 0;
  });
}

} // namespace tailrace::cli
