#include <fmt/format.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/merge/jobs.hpp"
#include "tailrace/schema/catalog.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"

namespace tailrace::cli {
namespace {

using Problems = std::vector<std::string>;
using Action = Problems (*)(const io::Root&, const schema::Table&);

Problems problems_of(const std::vector<storage::ListedPartition>& partitions) {
  Problems problems;
  for (const storage::ListedPartition& listed : partitions) {
    if (!listed.problem.empty()) {
      problems.push_back(listed.problem);
    }
  }
  return problems;
}

Problems list(const io::Root& root, const schema::Table& table) {
  const auto partitions = storage::update_locations_table(root, table);
  for (const storage::ListedPartition& listed : partitions) {
    for (const storage::ListedFile& file : listed.files) {
      fmt::print("{}\t{}\t{}\t{}\t{}\t{}\n", table.name.text(),
                 (storage::partition_path(table, listed.partition) / file.name).string(),
                 file.internal_partition, file.rows(), file.row_group_sizes.size(),
                 file.size_bytes);
    }
  }
  return problems_of(partitions);
}

Problems validate(const io::Root& root, const schema::Table& table) {
  Problems problems = storage::validate_locations_table(root, table);
  if (problems.empty()) {
    fmt::print("{}: ok\n", table.name.text());
  }
  return problems;
}

Problems rebuild(const io::Root& root, const schema::Table& table) {
  const auto partitions = storage::rebuild_locations_table(root, table);
  std::uint64_t files = 0;
  for (const storage::ListedPartition& listed : partitions) {
    files += listed.files.size();
  }
  fmt::print("{}: listed {} in {}\n", table.name.text(), merge::counted(files, "file"),
             merge::counted(partitions.size(), "partition"));
  return problems_of(partitions);
}

void declare(Command command, Action action, const char* heading = "") {
  const auto name = std::make_shared<std::optional<std::string>>();
  command.argument("TABLE", name.get(), "Namespace.Table (default: every table)");
  command.on_root([name, action, heading](const io::Root& root) {
    const schema::Catalog catalog(root);
    const auto tables = *name ? std::vector{catalog.get(**name)->name} : catalog.tables();
    fmt::print("{}", heading);
    int status = 0;
    for (const binlog::TableName& table : tables) {
      for (const std::string& problem : action(root, *catalog.current(table))) {
        fmt::print(stderr, "tailrace: {}\n", problem);
        status = 1;
      }
    }
    return status;
  });
}

} // namespace

void declare_locations_commands(Command program) {
  Command locations = program.subcommand("locations", "The table of history's files");
  declare(locations.subcommand("list", "Print each Parquet file, with tabs between the fields"),
          list, "Table\tFilename\tInternalPartition\tSize\tRowGroups\tBytes\n");
  declare(locations.subcommand("validate", "Compare the table with the manifests and the files"),
          validate);
  declare(locations.subcommand("rebuild", "Write the table anew from the directories"), rebuild);
}

} // namespace tailrace::cli
