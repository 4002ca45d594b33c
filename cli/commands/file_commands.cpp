#include <fmt/format.h>
#include <ranges>
#include <unistd.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/file_arguments.hpp"
#include "tailrace/cli/commands/job_arguments.hpp"
#include "tailrace/cli/commands/log_arguments.hpp"
#include "tailrace/ingest/files/file_import.hpp"
#include "tailrace/ingest/files/log_printing.hpp"
#include "tailrace/ingest/files/schema_inference.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/locks.hpp"
#include "tailrace/merge/corrections.hpp"
#include "tailrace/merge/jobs.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::cli {
namespace {

constexpr const char* files_help =
    "CSV, TSV, JSON Lines or Parquet, plain, gzip or zstd; - or none for standard input";

struct WriteArguments {
  std::string table;
  std::vector<std::string> files;
  std::string source;
  ingest::ReadOptions reading;

  std::vector<std::string> inputs() const {
    if (files.empty() && ::isatty(STDIN_FILENO) == 1) {
      throw UsageError("no file is given", "", "name one, pipe rows in, or pass - to type them");
    }
    return files.empty() ? std::vector<std::string>{"-"} : files;
  }
};

void print_report(const char* verb, const ingest::WriteReport& report,
                  const binlog::TableName& table) {
  std::string partitions;
  if (report.rows.size() > 1) {
    partitions = fmt::format(", {} partitions", report.rows.size());
  } else if (!report.rows.empty() && !report.rows.begin()->first.empty()) {
    partitions = ", partition " + binlog::partition_text(report.rows.begin()->first);
  }
  fmt::print(stderr, "{} {} to {}{}\n", verb, merge::counted(report.total_rows(), "row"),
             table.text(), partitions);
}

void declare_log_write(Command command) {
  const auto arguments = std::make_shared<WriteArguments>();
  command.argument("TABLE", &arguments->table, "Namespace.Table").required();
  command.argument("FILE", &arguments->files, files_help);
  command.argument("--source", &arguments->source, "The name of this writer")
      .required()
      .value_name("S");
  declare_read_options(command, arguments->reading);
  command.on_root([arguments](const io::Root& root) {
    const binlog::TableName table = schema::Catalog(root).get(arguments->table)->name;
    print_report(
        "wrote",
        ingest::write_logs(root, table, arguments->inputs(), arguments->reading, arguments->source),
        table);
    if (!io::Lock::is_held(root, ingest::daemon_lock)) {
      fmt::println(stderr,
                   "No daemon is running: `tailrace serve` or `tailrace ingest` takes them in.");
    }
    return 0;
  });
}

void declare_log_cat(Command command) {
  struct Arguments {
    std::vector<std::string> files;
    ingest::PrintOptions printing;
  };
  const auto arguments = std::make_shared<Arguments>();
  command.argument("FILE", &arguments->files, "Logs, plain or compressed, or folders of them")
      .required();
  command
      .argument("--format", &arguments->printing.format,
                "json is JSON Lines; header prints no rows")
      .one_of({"csv", "json", "header"});
  command.flag("--uncommitted", &arguments->printing.uncommitted,
               "Also the rows of transactions that were rolled back or have not ended");
  command.on_root([arguments](const io::Root& root) {
    const std::vector files(std::from_range,
                            arguments->files | std::views::transform(files_at) | std::views::join);
    ingest::print_logs(root.fs(), files, arguments->printing, [](std::string_view text) {
      if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
        throw os_error(errno, "write", "standard output");
      }
    });
    return 0;
  });
}

void declare_import(Command command) {
  struct Arguments : WriteArguments {
    std::string mode = "safe";
    bool again = false;
    bool all_sources = false;
    JobArguments job;
  };
  const auto arguments = std::make_shared<Arguments>();
  arguments->source = ingest::ImportOptions().source;
  command.argument("TABLE", &arguments->table, "Namespace.Table").required();
  command.argument("FILE", &arguments->files, files_help);
  command.argument("--source", &arguments->source, "The source to add the rows to").value_name("S");
  command
      .argument("--mode", &arguments->mode,
                "safe refuses a location that has rows; replace swaps them for these")
      .one_of({"safe", "append", "replace"});
  command.flag("--all-sources", &arguments->all_sources, "Replace the rows of every source");
  command.flag("--again", &arguments->again, "Add a file that the location has had already");
  declare_read_options(command, arguments->reading);
  arguments->job.declare(command);
  command.on_root([arguments](const io::Root& root) {
    const bool replaces = arguments->mode == "replace";
    if (arguments->all_sources && !replaces) {
      throw UsageError("it goes only with --mode replace", "--all-sources");
    }
    ingest::check_source_name(arguments->source);
    const auto table = schema::Catalog(root).get(arguments->table);
    const auto import = [&](const ingest::ImportOptions& options) {
      return ingest::import_files(root, table->name, arguments->inputs(), arguments->reading,
                                  options);
    };
    const ingest::WriteReport report =
        replaces
            ? merge::replace_rows(root, *table, import, {arguments->source, arguments->all_sources},
                                  arguments->job.options(root))
            : import({.source = arguments->source,
                      .may_append = arguments->mode == "append",
                      .may_repeat = arguments->again});
    print_report("imported", report, table->name);
    return 0;
  });
}

void declare_schema_infer(Command command) {
  struct Arguments {
    std::string file;
    std::optional<std::string> table;
    ingest::ReadOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  command
      .argument("FILE", &arguments->file, "CSV, TSV, JSON Lines or Parquet; - for standard input")
      .required();
  command.argument("--table", &arguments->table, "Its name (default: after the file)")
      .value_name("NS.T");
  declare_format_options(command, arguments->reading);
  command.on_root([arguments](const io::Root&) {
    fmt::print("{}", ingest::infer_schema(arguments->file, arguments->table, arguments->reading));
    return 0;
  });
}

} // namespace

void declare_file_commands(Command program) {
  Command log = program.subcommand("log", "Write, read, check and repair logs");
  declare_log_write(log.subcommand("write", "Write files or standard input to a source's logs"));
  declare_log_cat(log.subcommand("cat", "Print the committed rows of logs"));
  declare_import(program.subcommand(
      "import", "Add files to a table, all or nothing, and wait until they are queryable"));
  declare_schema_infer(program.subcommand("schema", "Check, deploy and inspect table schemas")
                           .subcommand("infer", "Print a schema that fits a file"));
}

} // namespace tailrace::cli
