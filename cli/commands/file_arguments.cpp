#include "tailrace/cli/commands/file_arguments.hpp"

#include <fmt/format.h>

#include "tailrace/cli/commands/progress_bar.hpp"

namespace tailrace::cli {
void declare_format_options(Command command, ingest::ReadOptions& options) {
  command.argument("--format", &options.format, "The files' format (default: what they start like)")
      .one_of({"csv", "tsv", "json", "parquet"});
  command.argument("--encoding", &options.encoding, "Such as windows-1252 (default: UTF-8)")
      .value_name("NAME");
  command
      .argument("--delimiter", &options.delimiter, "One character, or tab (default: the header's)")
      .value_name("CHAR");
  command.flag("--no-header", &options.no_header, "The columns are the table's, in its order");
  command.argument("--skip-lines", &options.skip_lines, "Lines to leave out at the top")
      .value_name("N");
  command.argument("--skip-footer", &options.skip_footer, "Lines to leave out at the end")
      .value_name("N");
  command.flag("--no-quotes", &options.no_quotes, "Quotes are plain text");
  command
      .argument("--spaces", &options.spaces,
                "Around unquoted strings (default: trim if the header has them too)")
      .one_of({"keep", "trim"});
  command.argument("--ignore", &options.ignore, "Leave this column of the files out")
      .value_name("HEADER");
  command.argument("--null", &options.null, "This text means null, in every column")
      .value_name("TEXT");
  command
      .argument("--decimal-mark", &options.decimal_mark, "The other one may then group thousands")
      .one_of({".", ","});
  command.argument("--date-order", &options.date_order, "How to read 01/02/2024")
      .one_of({"dmy", "mdy"});
  command
      .argument("--time-zone", &options.time_zone,
                "Of times without an offset (default: the table's)")
      .value_name("ZONE");
  command
      .argument("--repeated-time", &options.repeated_time,
                "Which is meant of a local time that occurs twice")
      .one_of({"earlier", "later"});
  options.on_note = [](const std::string& note) {
    clear_progress();
    fmt::print(stderr, "tailrace: note: {}\n", note);
  };
}

void declare_read_options(Command command, ingest::ReadOptions& options) {
  command
      .argument("--partition", &options.partition,
                "Of every row (default: its partitioning column, else the day of its time)")
      .value_name("P");
  command.flag("--partition-from-name", &options.partition_from_name,
               "Take it from the date in each file's name, or from Column=value folders");
  command
      .argument("--import-source", &options.import_source,
                "Which of the schema's ImportSources to use")
      .value_name("NAME");
  command.argument("--constant", &options.constant, "For its CONSTANT columns").value_name("VALUE");
  command.argument("--map", &options.map, "Fill a column from one of another name")
      .value_name("COLUMN=HEADER");
  command.argument("--set", &options.set, "Give every row this value").value_name("COLUMN=VALUE");
  command.flag("--ignore-extra", &options.ignore_extra,
               "Leave out every column that the table lacks");
  declare_format_options(command, options);
  command
      .argument("--time-unit", &options.time_unit,
                "Of times that are bare numbers, counted from 1970")
      .one_of({"s", "ms", "us", "ns"});
  if (can_show_progress()) {
    options.on_progress = [](std::uint64_t done_bytes, std::uint64_t total_bytes) {
      const auto total = static_cast<double>(total_bytes);
      show_progress(done_bytes < total_bytes ? static_cast<double>(done_bytes) / total : 1,
                    fmt::format("{:.0f} MB", total / 1e6));
    };
  }
}

} // namespace tailrace::cli
