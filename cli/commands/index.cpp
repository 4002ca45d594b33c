#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/merge/jobs.hpp"
#include "tailrace/query/index_upkeep.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::cli {
namespace {

struct IndexOptions {
  std::string table;
  std::vector<std::string> columns;
  bool is_dry_run = false;

  void declare(Command command) {
    command.argument("TABLE", &table, "As Namespace.Table").required();
    command.argument("COLUMN", &columns, "The key columns, in order").required();
  }
  std::string text() const { return fmt::format("{} ({})", table, fmt::join(keys(), ", ")); }
  /// A schema separates them by commas, so users do too.
  std::vector<std::string> keys() const {
    return schema::split_list(fmt::to_string(fmt::join(columns, ",")));
  }
};

void print_indexes(const std::vector<query::IndexStatus>& indexes) {
  for (const query::IndexStatus& index : indexes) {
    fmt::print("{} ({}): {} index", index.table.text(), fmt::join(index.columns, ", "), index.kind);
    if (index.kind == "declared") {
      fmt::print(", {} of {} intraday rows", index.indexed_live_rows, index.live_rows);
    }
    if (index.kind != "partition") {
      fmt::print(", {} of {} history files, {} bytes", index.indexed_files, index.files,
                 index.size_bytes);
    }
    fmt::print("\n");
  }
  if (indexes.empty()) {
    fmt::println(stderr, "There is no index; `tailrace index create` makes one.");
  }
}

} // namespace

void declare_index_commands(Command program) {
  const auto options = std::make_shared<IndexOptions>();
  Command index = program.subcommand("index", "Create, drop and list data indexes");

  Command create = index.subcommand("create", "Index a table's rows by some of its columns");
  options->declare(create);
  create.footer("Run it again to write index files that are missing or damaged.");
  create.on_root([options](const io::Root& root) {
    const std::size_t files = query::create_index(root, options->table, options->keys());
    fmt::println("indexed {}; wrote {}", options->text(), merge::counted(files, "index file"));
    return 0;
  });

  Command drop = index.subcommand("drop", "Remove a declared index");
  options->declare(drop);
  drop.flag("--dry-run", &options->is_dry_run, "Only say what would be removed");
  drop.on_root([options](const io::Root& root) {
    const std::size_t files =
        query::drop_index(root, options->table, options->keys(), options->is_dry_run);
    fmt::println("{} the index {} and {}", options->is_dry_run ? "would drop" : "dropped",
                 options->text(), merge::counted(files, "index file"));
    return 0;
  });

  const auto table = std::make_shared<std::optional<std::string>>();
  Command list = index.subcommand("list", "Show each index and how much of its table it covers");
  list.argument("TABLE", table.get(), "Only this table, as Namespace.Table");
  list.on_root([table](const io::Root& root) {
    print_indexes(query::list_indexes(root, *table));
    return 0;
  });
}

} // namespace tailrace::cli
