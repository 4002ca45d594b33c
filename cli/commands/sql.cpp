#include <chrono>
#include <fmt/format.h>
#include <map>
#include <unistd.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/query/analytics/store_result.hpp"
#include "tailrace/query/engine.hpp"
#include "tailrace/query/sql/commit_statement.hpp"

namespace tailrace::cli {
namespace {

using query::Format;

struct SqlOptions {
  std::string sql;
  std::string format = "table";
  bool shows_statistics = false;
  bool skips_indexes = false;
  std::optional<std::string> into;
  std::string source = "sql";
  std::optional<std::string> partition;
  std::vector<std::string> commits;
};

Format format_of(const std::string& name) {
  const std::map<std::string, Format> formats{{"table", Format::table},
                                              {"csv", Format::csv},
                                              {"json", Format::json},
                                              {"parquet", Format::parquet},
                                              {"arrow", Format::arrow}};
  return formats.at(name);
}

int run_sql(const io::Root& root, const SqlOptions& options) {
  using Clock = std::chrono::steady_clock;
  const Format format = format_of(options.format);
  const bool is_binary = format == Format::parquet || format == Format::arrow;
  if (is_binary && ::isatty(STDOUT_FILENO) != 0) {
    throw UsageError("--format " + options.format + " is not text", "", "redirect it to a file");
  }
  query::Session session = query::Engine(root).connect({.uses_indexes = !options.skips_indexes});
  const std::vector<query::Statement> statements = session.parse(options.sql);
  if (statements.empty()) {
    throw UsageError("there is no SQL statement to run");
  }
  query::ScanStatistics total;
  std::chrono::duration<double> taken{};
  bool has_written = false;
  for (const query::Statement& statement : statements) {
    const auto start = Clock::now();
    query::Result result = session.execute(statement);
    if (options.into && &statement == &statements.back()) {
      if (!result.has_rows()) {
        throw UsageError("--into takes the rows of the last statement, and it has none");
      }
      const query::Destination destination{*options.into, options.source, options.partition};
      fmt::println(stderr, "added {} rows to {}", store_result(root, result, destination),
                   *options.into);
    } else if (result.has_rows()) {
      if (std::exchange(has_written, true) && is_binary) {
        throw UsageError("--format " + options.format + " holds the rows of only one statement");
      }
      result.write(format, stdout);
    }
    taken += Clock::now() - start;
    if (options.shows_statistics) {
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
  for (const std::string& id : options.commits) {
    session.execute(query::commit_statement(id));
  }
  if (options.shows_statistics) {
    fmt::println(
        stderr,
        R"({{"locations_total":{},"locations_read":{},"rows_scanned":{},"seconds":{:.6f}}})",
        total.locations_total, total.locations_read, total.rows_scanned, taken.count());
  }
  return 0;
}

} // namespace

void declare_sql_commands(Command program) {
  const auto options = std::make_shared<SqlOptions>();
  Command sql = program.subcommand("sql", "Query live and merged rows");
  sql.argument("SQL", &options->sql, "One or more statements in DuckDB's dialect").required();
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
  sql.footer("Example: tailrace sql \"SELECT Sym, count(*) FROM Market.Trades GROUP BY Sym\"");
  sql.on_root([options](const io::Root& root) { return run_sql(root, *options); });
}

} // namespace tailrace::cli
