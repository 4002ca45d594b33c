#include <fmt/format.h>

#include "tailrace/binlog/log_damage.hpp"
#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/log_arguments.hpp"
#include "tailrace/cli/commands/scope_arguments.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/merge/jobs.hpp"

namespace tailrace::cli {
namespace {

struct Arguments {
  ScopeArguments scope;
  std::vector<std::string> logs;
  std::string log;
  bool has_stats = false;
  bool dry_run = false;
};

int report_obstacles(const ingest::CatchUpReport& report) {
  for (const ingest::Obstacle& obstacle : report.obstacles) {
    fmt::println(stderr, "tailrace: {}", obstacle.text());
  }
  return std::ranges::any_of(report.obstacles, &ingest::Obstacle::is_stuck) ? 1 : 0;
}

int run_ingest(const io::Root& root, const Arguments& arguments) {
  const auto warn = [](ingest::Severity severity, const std::string& message) {
    if (severity == ingest::Severity::notice) {
      fmt::println(stderr, "tailrace: {}", message);
    }
  };
  const ingest::CatchUpReport report =
      ingest::catch_up_aloud(root, arguments.scope.resolve(root), warn);
  const int status = report_obstacles(report);
  if (arguments.has_stats) {
    fmt::println(stderr, R"({{"rows":{},"visible_seconds":{:.6f},"durable_seconds":{:.6f}}})",
                 report.rows, report.visible_seconds, report.durable_seconds);
  } else {
    fmt::println(stderr, "took in {}", merge::counted(report.rows, "row"));
  }
  return status;
}

int run_rebuild(const io::Root& root, const Arguments& arguments) {
  const auto [rebuilt, report] =
      ingest::rebuild(root, arguments.scope.resolve(root), arguments.dry_run);
  if (rebuilt.empty()) {
    throw Error("no location matches", *arguments.scope.table, "`tailrace status` lists them");
  }
  for (const ingest::RebuildReport& each : rebuilt) {
    fmt::println("{} {}: {}", arguments.dry_run ? "would rebuild" : "rebuilt", each.location.text(),
                 merge::counted(each.rows, "row"));
  }
  return report_obstacles(report);
}

int run_skip(const io::Root& root, const Arguments& arguments) {
  const io::Path log = std::filesystem::absolute(arguments.log);
  const auto [skipped, report] = ingest::skip_damage(root, log, arguments.dry_run);
  fmt::println("{}: {} {}", arguments.log, arguments.dry_run ? "would give up" : "gave up",
               skipped.given_up);
  return report_obstacles(report);
}

bool verify_log(const std::string& path) {
  try {
    const binlog::LogCheck check =
        binlog::check_log(binlog::open_log(io::real_file_system(), path));
    for (const binlog::DamagedStretch& damage : check.damage) {
      fmt::println("{} at offset {}: {}; it costs {}", path, damage.offset, damage.reason,
                   damage.text());
    }
    fmt::println("{}: {}, {} in {}, {}", path, check.damage.empty() ? "ok" : "damaged",
                 merge::counted(check.committed_rows, "committed row"),
                 merge::counted(check.frames, "frame"),
                 check.is_closed ? "closed"
                 : check.unfinished_bytes == 0
                     ? "open"
                     : fmt::format("open, with {} unfinished bytes", check.unfinished_bytes));
    return check.damage.empty();
  } catch (const Error& error) {
    fmt::println("{}", error.what());
    return false;
  }
}

} // namespace

void declare_ingest_commands(Command program) {
  const auto arguments = std::make_shared<Arguments>();

  Command ingest =
      program.subcommand("ingest", "Take in what the logs hold now, checkpoint and exit");
  arguments->scope.declare(ingest);
  ingest.flag("--stats", &arguments->has_stats, "End standard error with a line of JSON figures");
  ingest.on_root([arguments](const io::Root& root) { return run_ingest(root, *arguments); });

  Command rebuild =
      program.subcommand("rebuild", "Make damaged intraday locations again from their logs");
  arguments->scope.declare(rebuild, true);
  rebuild.flag("--dry-run", &arguments->dry_run,
               "Only check that the logs are all there and whole");
  rebuild.on_root([arguments](const io::Root& root) { return run_rebuild(root, *arguments); });

  Command log = program.subcommand("log", "Write, read, check and repair logs");
  Command verify = log.subcommand("verify", "Check every frame of some logs");
  verify.argument("FILE", &arguments->logs, "Logs, or folders of them").required();
  verify.on_run([arguments] {
    bool is_sound = true;
    for (const std::string& path : arguments->logs) {
      for (const std::string& file : files_at(path)) {
        is_sound &= verify_log(file);
      }
    }
    return is_sound ? 0 : 1;
  });

  Command skip =
      log.subcommand("skip", "Give up the damaged or missing rows that hold a location up");
  skip.argument("FILE", &arguments->log, "The log that `tailrace status` names").required();
  skip.flag("--dry-run", &arguments->dry_run, "Only say what would be given up");
  skip.on_root([arguments](const io::Root& root) { return run_skip(root, *arguments); });
}

} // namespace tailrace::cli
