#include <fmt/format.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/file_arguments.hpp"
#include "tailrace/cli/commands/job_arguments.hpp"
#include "tailrace/cli/commands/progress_bar.hpp"
#include "tailrace/daemon/config.hpp"
#include "tailrace/daemon/maintenance_record.hpp"
#include "tailrace/ingest/files/file_import.hpp"
#include "tailrace/io/quantities.hpp"
#include "tailrace/merge/corrections.hpp"
#include "tailrace/merge/log_upkeep.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::cli {
namespace {

using merge::counted;
using merge::MergeMode;
using merge::Selection;

struct PartitionArguments : JobArguments {
  std::string table;
  std::optional<std::string> partition;

  void declare_all(Command command, const std::string& by_default) {
    command.argument("TABLE", &table, "Namespace.Table").required();
    command.argument("PARTITION", &partition,
                     "One partition, or a range: A..B, A.., ..B or .. (default: " + by_default +
                         ")");
    declare(command);
  }

  Selection selection(const io::Root& root, const schema::Table& schema) const {
    return partition ? merge::parse_selection(root, schema, *partition)
                     : Selection::closed_partitions();
  }
};

/// Prints the problems, and returns the exit status.
int finish(const merge::JobReport& report, const std::string& idle_message) {
  clear_progress();
  for (const merge::Problem& problem : report.problems) {
    fmt::print(stderr, "tailrace: {}\n", problem.text);
  }
  if (report.problems.empty() && report.partitions.empty()) {
    fmt::print(stderr, "{}\n", idle_message);
  }
  return report.problems.empty() ? 0 : 1;
}

int run_merge(const io::Root& root, const PartitionArguments& arguments, MergeMode mode,
              const std::string& verb) {
  const auto table = schema::Catalog(root).get(arguments.table);
  const Selection selection = arguments.selection(root, *table);
  const merge::JobReport report =
      merge::merge_table(root, *table, selection, mode, arguments.options(root));
  daemon::forget_mended_failures(root, *table, daemon::Job::merge, selection, report);
  return finish(report, fmt::format("nothing to {} in {}{}", verb, table->name.text(),
                                    arguments.partition || table->partitioning_columns.empty()
                                        ? ""
                                        : "; the open day is left until it is named"));
}

void declare_merge(Command command) {
  const auto arguments = std::make_shared<PartitionArguments>();
  arguments->declare_all(command, "all but the open day");
  command.on_root([arguments](const io::Root& root) {
    return run_merge(root, *arguments, MergeMode::add, "merge");
  });
}

void declare_remerge(Command command) {
  struct Arguments : PartitionArguments {
    bool force = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  arguments->declare_all(command, "all but the open day");
  command.flag("--force", &arguments->force, "Rewrite partitions that do not need it too");
  command.footer("Partitions that are named are also rewritten when the schema has changed since.");
  command.on_root([arguments](const io::Root& root) {
    const MergeMode unforced = arguments->partition ? MergeMode::refresh : MergeMode::fold;
    return run_merge(root, *arguments, arguments->force ? MergeMode::rewrite : unforced,
                     "re-merge");
  });
}

void declare_verify(Command command) {
  const auto arguments = std::make_shared<PartitionArguments>();
  arguments->declare_all(command, "all");
  command.on_root([arguments](const io::Root& root) {
    const auto table = schema::Catalog(root).get(arguments->table);
    const Selection selection =
        arguments->partition ? arguments->selection(root, *table) : Selection{};
    const merge::JobReport report =
        merge::verify_table(root, *table, selection, arguments->options(root));
    daemon::forget_mended_failures(root, *table, daemon::Job::check, selection, report);
    return finish(report, "nothing to verify in " + table->name.text());
  });
}

struct PurgeArguments : PartitionArguments {
  merge::PurgeOptions purge;
  std::optional<std::string> log_retention;

  merge::LogUpkeep upkeep(const daemon::TableSchedule& schedule) const {
    merge::LogUpkeep upkeep{schedule.compresses_logs, schedule.log_retention, purge.dry_run};
    if (log_retention) {
      const auto duration = io::parse_duration(*log_retention);
      if (!duration) {
        throw UsageError("expected a duration such as 30d or 12h, found " + *log_retention,
                         "--log-retention");
      }
      upkeep.retention = std::chrono::ceil<std::chrono::seconds>(*duration);
    }
    return upkeep;
  }
};

int run_purge(const io::Root& root, const PurgeArguments& arguments) {
  const merge::PurgeOptions& purge = arguments.purge;
  if ((purge.drops_unmerged || purge.drops_history) && !arguments.partition) {
    throw UsageError("--unmerged and --history lose rows, so they need a partition or a range", "",
                     "`..` means all");
  }
  const merge::JobOptions options = arguments.options(root);
  const auto table = schema::Catalog(root).get(arguments.table);
  const merge::LogUpkeep upkeep =
      arguments.upkeep(daemon::read_config(root).history.schedule_of(table->name));
  const Selection selection = arguments.selection(root, *table);
  merge::JobReport report = merge::purge_table(root, *table, selection, purge, options);
  if (!purge.dry_run) {
    daemon::forget_mended_failures(root, *table, daemon::Job::check, selection, report);
  }
  const merge::LogReport logs = merge::keep_logs(root, *table, selection, upkeep, options);
  if (logs.compressed > 0) {
    options.on_result(fmt::format("{}: {} {}", table->name.text(),
                                  purge.dry_run ? "would compress" : "compressed",
                                  counted(logs.compressed, "log")));
  }
  if (logs.deleted > 0) {
    options.on_result(fmt::format("{}: {} {}", table->name.text(),
                                  purge.dry_run ? "would delete" : "deleted",
                                  counted(logs.deleted, "log")));
  }
  for (const std::string& problem : logs.problems) {
    report.problems.push_back({{}, problem});
  }
  return finish(report, "no rows to purge in " + table->name.text() + "; unmerged rows are kept");
}

void declare_purge(Command command) {
  const auto arguments = std::make_shared<PurgeArguments>();
  arguments->declare_all(command, "all but the open day");
  command.flag("--dry-run", &arguments->purge.dry_run, "Verify, and say what would go");
  command.flag("--unmerged", &arguments->purge.drops_unmerged,
               "Also drop rows that are not merged; they are lost");
  command.flag("--history", &arguments->purge.drops_history,
               "Also drop the Parquet files; their rows are lost");
  command.flag("--no-verify", &arguments->purge.skips_verification,
               "Drop merged rows without verifying them");
  command
      .argument("--log-retention", &arguments->log_retention,
                "Delete finished logs this old, such as 30d, whose rows are in history")
      .value_name("AGE");
  command.on_root([arguments](const io::Root& root) { return run_purge(root, *arguments); });
}

void declare_sidefill(Command command) {
  struct Arguments : JobArguments {
    std::string table;
    std::vector<std::string> files;
    bool again = false;
    ingest::ReadOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  command.argument("TABLE", &arguments->table, "Namespace.Table").required();
  command.argument("FILE", &arguments->files, "Files as `import` reads them; - for standard input")
      .required();
  command.flag("--again", &arguments->again, "Add a file that was side-filled before");
  declare_read_options(command, arguments->reading);
  arguments->declare(command);
  command.on_root([arguments](const io::Root& root) {
    const auto table = schema::Catalog(root).get(arguments->table);
    const merge::JobOptions options = arguments->options(root);
    std::string source;
    const auto import = [&](const ingest::ImportOptions& importing) {
      source = importing.source;
      return ingest::import_files(root, table->name, arguments->files, arguments->reading,
                                  importing);
    };
    const ingest::WriteReport report =
        merge::side_fill(root, *table, import, arguments->again, options);
    for (const auto& [partition, rows] : report.rows) {
      options.on_result(fmt::format("{}: side-filled {} as source {}",
                                    merge::partition_title(*table, partition), counted(rows, "row"),
                                    source));
    }
    if (report.rows.empty()) {
      fmt::print(stderr, "the files have no rows\n");
    }
    return 0;
  });
}

} // namespace

void declare_history_commands(Command program) {
  declare_merge(program.subcommand("merge", "Write intraday rows to Parquet"));
  declare_remerge(program.subcommand(
      "remerge", "Fold late and side-filled files into the writable partitions"));
  declare_sidefill(
      program.subcommand("sidefill", "Add files' rows to merged days without rewriting them"));
  declare_verify(program.subcommand(
      "verify", "Check stored bytes, history against intraday, and the schema's rules"));
  declare_purge(program.subcommand(
      "purge", "Drop merged and verified rows from intraday, and compress finished logs"));
}

} // namespace tailrace::cli
