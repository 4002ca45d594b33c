#pragma once

// Changing a root's tables. Each call validates, compiles and only then publishes, so one that
// refuses has touched nothing. A running daemon notices the new versions by itself.

#include <memory>
#include <string>
#include <vector>

#include "tailrace/io/root.hpp"
#include "tailrace/schema/deploy_plan.hpp"

namespace tailrace::codegen {

/// Throws one Error that lists every problem of every file.
std::vector<schema::Deployment> deploy(const io::Root& root,
                                       const std::vector<schema::SchemaFile>& files);

/// Deploys the text of one schema, and returns the table's newest version.
std::shared_ptr<const schema::Table> deploy_text(const io::Root& root, const std::string& xml);

/// Adds a version with a data index on these columns, or without it. The choice holds through
/// later deploys, until a deployed file itself adds or removes that index. Returns the newest
/// version. Creating an index that exists changes nothing; dropping one that does not is an Error.
std::shared_ptr<const schema::Table> create_data_index(const io::Root& root,
                                                       const binlog::TableName& table,
                                                       const std::vector<std::string>& columns);
std::shared_ptr<const schema::Table> drop_data_index(const io::Root& root,
                                                     const binlog::TableName& table,
                                                     const std::vector<std::string>& columns);

} // namespace tailrace::codegen
