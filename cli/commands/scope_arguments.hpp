#pragma once

#include <optional>
#include <string>

#include "tailrace/cli/command.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/schema/catalog.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::cli {

/// `[NS.T [PARTITION]] [--source S]`: some locations.
struct ScopeArguments {
  std::optional<std::string> table;
  std::optional<std::string> partition;
  std::optional<std::string> source;

  void declare(Command command, bool needs_table = false) {
    Argument named = command.argument("TABLE", &table, "Only this table, as Namespace.Table");
    if (needs_table) {
      named.required();
    }
    command.argument("PARTITION", &partition, "Only this partition");
    command.argument("--source", &source, "Only this source").value_name("NAME");
  }

  ingest::Scope resolve(const io::Root& root) const {
    if (!root.fs().stat(root.path())) {
      throw Error("there is no data root here", root.path(),
                  "deploy a schema first, or name the root with --root");
    }
    ingest::Scope scope{.source = source};
    if (table) {
      const auto found = schema::Catalog(root).get(*table);
      scope.table = found->name;
      if (partition) {
        scope.partition = schema::parse_partition(*found, *partition);
      }
    }
    return scope;
  }
};

} // namespace tailrace::cli
