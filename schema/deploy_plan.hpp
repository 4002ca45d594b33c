#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tailrace/schema/catalog.hpp"
#include "tailrace/schema/schema_file.hpp"

namespace tailrace::schema {

struct Deployment {
  std::shared_ptr<const Table> table;
  /// What differs from the version before, in words. Empty when the file is the deployed one.
  std::vector<std::string> changes;
  std::vector<std::string> warnings;
};

/// What deploying the files together would make of each. A null catalog has no tables. Throws one
/// Error that lists every problem of every file.
std::vector<Deployment> plan_deploy(const Catalog* catalog, const std::vector<SchemaFile>& files);

} // namespace tailrace::schema
