#include <atomic>
#include <chrono>
#include <csignal>
#include <fmt/format.h>
#include <map>
#include <unistd.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/cli/commands/server_arguments.hpp"
#include "tailrace/io/quantities.hpp"
#include "tailrace/merge/jobs.hpp"
#include "tailrace/query/analytics/store_result.hpp"
#include "tailrace/query/console.hpp"
#include "tailrace/query/remote_result.hpp"
#include "tailrace/query/sql/commit_statement.hpp"

namespace tailrace::cli {
namespace {

using namespace std::chrono_literals;
using query::Format;

struct SqlOptions {
  std::optional<std::string> sql;
  std::string format = "table";
  bool shows_statistics = false;
  bool skips_indexes = false;
  std::optional<std::string> into;
  std::string source = "sql";
  std::optional<std::string> partition;
  std::vector<std::string> commits;
  std::optional<std::string> watch;
  flight::ServerChoice server;
};

bool is_binary(Format format) { return format == Format::parquet || format == Format::arrow; }

Format format_of(const std::string& name) {
  const std::map<std::string, Format> formats{{"table", Format::table},
                                              {"csv", Format::csv},
                                              {"json", Format::json},
                                              {"parquet", Format::parquet},
                                              {"arrow", Format::arrow}};
  return formats.at(name);
}

/// Runs texts in one session, here or on a server, and writes their results.
class SqlRunner {
public:
  SqlRunner(const io::Root& root, const SqlOptions& options)
      : root_(root), options_(options), format_(format_of(options.format)),
        session_(query::Engine(root).connect({.uses_indexes = !options.skips_indexes})) {
    if (options.server.url) {
      server_ = flight::connect(root, options.server, daemon::Access::read_write);
    }
  }

  /// Returns how many statements the text had.
  std::size_t run(const std::string& sql) {
    const std::vector<std::function<query::Result()>> statements = parse(sql);
    query::ScanStatistics total;
    std::chrono::duration<double> taken{};
    for (const auto& execute : statements) {
      const auto start = std::chrono::steady_clock::now();
      query::Result result = execute();
      options_.into && &execute == &statements.back() ? store(result) : write(result);
      taken += std::chrono::steady_clock::now() - start;
      if (options_.shows_statistics) {
        const query::ScanStatistics read = result.statistics();
        total.locations_total += read.locations_total;
        total.locations_read += read.locations_read;
        total.rows_scanned += read.rows_scanned;
      }
    }
    // A result that could not be delivered must come again.
    if (std::fflush(stdout) != 0) {
      throw os_error(errno, "write", "the result");
    }
    if (statements.empty()) {
      return 0;
    }
    for (const std::string& id : options_.commits) {
      parse(query::commit_statement(id)).at(0)();
    }
    if (options_.shows_statistics) {
      fmt::println(
          stderr,
          R"({{"locations_total":{},"locations_read":{},"rows_scanned":{},"seconds":{:.6f}}})",
          total.locations_total, total.locations_read, total.rows_scanned, taken.count());
    }
    return statements.size();
  }

  /// Any thread may call it.
  void interrupt() { server_ ? server_->cancel() : session_.interrupt(); }

private:
  std::vector<std::function<query::Result()>> parse(const std::string& sql) {
    std::vector<std::function<query::Result()>> statements;
    if (server_) {
      for (const std::string& text : query::split_statements(session_, sql)) {
        statements.emplace_back(
            [this, text] { return query::to_result(session_, server_->query(text)); });
      }
    } else {
      for (const query::Statement& statement : session_.parse(sql)) {
        statements.emplace_back([this, statement] { return session_.execute(statement); });
      }
    }
    return statements;
  }

  void store(query::Result& result) {
    if (!result.has_rows()) {
      throw UsageError("--into takes the rows of the last statement, and it has none");
    }
    const query::Destination destination{*options_.into, options_.source, options_.partition};
    fmt::println(stderr, "added {} to {}",
                 merge::counted(store_result(root_, result, destination), "row"), *options_.into);
  }

  void write(query::Result& result) {
    if (result.has_rows()) {
      if (std::exchange(has_written_, true) && is_binary(format_)) {
        throw UsageError("--format " + options_.format + " holds the rows of only one statement");
      }
      result.write(format_, stdout);
    }
  }

  io::Root root_;
  SqlOptions options_;
  Format format_;
  query::Session session_;
  std::unique_ptr<flight::Client> server_;
  bool has_written_ = false;
};

void check_sql_options(const SqlOptions& options) {
  const bool is_text = !is_binary(format_of(options.format));
  if (!is_text && ::isatty(STDOUT_FILENO) != 0) {
    throw UsageError("--format " + options.format + " is not text", "", "redirect it to a file");
  }
  if (options.server.url && (options.shows_statistics || options.skips_indexes || options.into)) {
    throw UsageError("--stats, --no-index and --into work on a root, and not with --server");
  }
  if (!options.server.url && (options.server.token_file || options.server.ca_file)) {
    throw UsageError("--token-file and --ca-file need --server");
  }
  if (!options.sql && (options.watch || options.into || !options.commits.empty())) {
    throw UsageError("--watch, --into and --commit need the SQL as an argument");
  }
  if (options.watch && (!is_text || io::parse_duration(*options.watch).value_or(0ms) <= 0ms)) {
    throw UsageError(is_text ? "--watch takes a period, such as 1s or 250ms"
                             : "--watch needs a text format");
  }
}

int run_sql(const io::Root& root, const SqlOptions& options) {
  check_sql_options(options);
  std::optional<SqlRunner> runner;
  std::atomic<bool> is_ready = false;
  std::optional<query::SignalWatch> interrupts;
  if (!options.sql && ::isatty(STDIN_FILENO) != 0) {
    interrupts.emplace(std::initializer_list{SIGINT}, [&] {
      if (is_ready) {
        runner->interrupt();
      }
    });
  }
  runner.emplace(root, options);
  is_ready = true;
  if (!options.sql) {
    query::read_statements([&](const std::string& sql) { runner->run(sql); });
    return 0;
  }
  const auto run = [&] {
    if (runner->run(*options.sql) == 0) {
      throw UsageError("there is no SQL statement to run");
    }
  };
  if (options.watch) {
    const bool redraws = options.format == "table" && ::isatty(STDOUT_FILENO) != 0;
    query::repeat(*io::parse_duration(*options.watch), redraws, run);
  }
  run();
  return 0;
}

} // namespace

void declare_sql_commands(Command program) {
  const auto options = std::make_shared<SqlOptions>();
  Command sql = program.subcommand("sql", "Query live and merged rows");
  sql.argument("SQL", &options->sql,
               "One or more statements in DuckDB's dialect; without it, they are read from a "
               "prompt or standard input");
  sql.argument("--format", &options->format, "How to write the rows; json is JSON Lines")
      .one_of({"table", "csv", "json", "parquet", "arrow"});
  sql.flag("--stats", &options->shows_statistics,
           "End standard error with a line of JSON that says how much was read");
  sql.flag("--no-index", &options->skips_indexes, "Use no index and no minimum or maximum");
  sql.argument("--into", &options->into, "Append the last statement's rows to this table")
      .value_name("TABLE");
  sql.argument("--source", &options->source, "The source that --into writes as").value_name("NAME");
  sql.argument("--partition", &options->partition,
               "The partition that --into writes to, if not each row's own");
  sql.argument("--commit", &options->commits,
               "Afterwards, commit what was read from this incremental cursor")
      .value_name("ID");
  sql.argument("--watch", &options->watch, "Run it again in each period, such as 1s")
      .value_name("PERIOD");
  declare_server_arguments(sql, options->server);
  sql.footer("Example: tailrace sql \"SELECT Sym, count(*) FROM Market.Trades GROUP BY Sym\"");
  sql.on_root([options](const io::Root& root) { return run_sql(root, *options); });
}

} // namespace tailrace::cli
