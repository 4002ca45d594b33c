#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tailrace/cli/commands/commands.hpp"
#include "tailrace/codegen/deploy.hpp"
#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/index_schema.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/parse.hpp"

namespace tailrace::cli {
namespace {

int report(const std::vector<schema::Deployment>& plan, std::string_view outcome) {
  for (const auto& [table, changes, warnings] : plan) {
    for (const std::string& warning : warnings) {
      fmt::println(stderr, "{}", warning);
    }
    if (changes.empty()) {
      fmt::println("{}: unchanged, at version {}", table->name.text(), table->version);
    } else {
      fmt::println("{}: {} version {} ({})", table->name.text(), outcome, table->version,
                   fmt::join(changes, "; "));
    }
  }
  return 0;
}

std::shared_ptr<std::vector<std::string>> declare_files(Command command) {
  auto paths = std::make_shared<std::vector<std::string>>();
  command.argument("FILE", paths.get(), "Schema files, or folders of them").required();
  return paths;
}

void declare_check(Command command) {
  command.on_root([paths = declare_files(command)](const io::Root& root) {
    const schema::Catalog catalog(root);
    return report(schema::plan_deploy(&catalog, schema::read_schema_files(*paths)),
                  "valid, and would be");
  });
}

void declare_deploy(Command command) {
  command.on_root([paths = declare_files(command)](const io::Root& root) {
    return report(codegen::deploy(root, schema::read_schema_files(*paths)), "deployed");
  });
}

void declare_list(Command command) {
  command.on_root([](const io::Root& root) {
    const schema::Catalog catalog(root);
    int status = 0;
    for (const binlog::TableName& name : catalog.tables()) {
      try {
        const auto table = catalog.current(name);
        fmt::println("{}\tversion {}\t{} columns", name.text(), table->version,
                     table->partitioning_columns.size() + table->columns.size());
      } catch (const Error& error) {
        fmt::println(stderr, "tailrace: {}", error.what());
        status = 1;
      }
    }
    if (catalog.tables().empty()) {
      fmt::println(stderr, "No table is deployed in {}.", root.path().string());
    }
    return status;
  });
}

void declare_show(Command command) {
  struct Arguments {
    std::string table;
    std::optional<std::uint64_t> version;
    bool as_xml = false;
  };
  const auto given = std::make_shared<Arguments>();
  command.argument("TABLE", &given->table, "Namespace.Table").required();
  command.argument("--version", &given->version, "An earlier version").value_name("N");
  command.flag("--xml", &given->as_xml, "Print the file as it was deployed");
  command.on_root([given](const io::Root& root) {
    const schema::Catalog catalog(root);
    auto table = catalog.get(given->table);
    if (given->version == 0U || given->version > table->version) {
      throw Error(fmt::format("its versions are 1 to {}", table->version), table->name.text());
    }
    if (given->version) {
      table = catalog.version(table->name, static_cast<std::uint32_t>(*given->version));
    }
    fmt::print("{}", given->as_xml ? schema_text(declarations_of(*table).file) : describe(*table));
    return 0;
  });
}

void declare_add_index(Command command) {
  const auto path = std::make_shared<std::string>();
  const auto columns = std::make_shared<std::vector<std::string>>();
  command.argument("FILE", path.get(), "The base table's schema, which is changed in place")
      .required();
  command.argument("COLUMN", columns.get(), "The key columns").required();
  command.on_run([path, columns] {
    const auto written = schema::add_partition_index(
        *path, schema::split_list(fmt::to_string(fmt::join(*columns, ","))));
    fmt::println("{}", fmt::join(written, "\n"));
    fmt::println(stderr, "Deploy both with `tailrace schema deploy`.");
    return 0;
  });
}

} // namespace

void declare_schema_commands(Command program) {
  Command group = program.subcommand("schema", "Check, deploy and inspect table schemas");
  declare_check(group.subcommand("check", "Say what deploy would do, and change nothing"));
  declare_deploy(group.subcommand("deploy", "Validate, compile and publish schemas"));
  declare_list(group.subcommand("list", "List the deployed tables"));
  declare_show(group.subcommand("show", "Describe a deployed table"));
  declare_add_index(group.subcommand("add-index", "Add a partition index to a schema file"));
}

} // namespace tailrace::cli
