#pragma once

// Users' files to logs. A file named `-` is standard input. The files are on the real disk,
// whatever the root's file system.

#include <string>
#include <vector>

#include "tailrace/ingest/files/read_options.hpp"
#include "tailrace/ingest/files/staged_import.hpp"

namespace tailrace::ingest {

/// One StagedImport of all the files, which returns when their rows are queryable.
WriteReport import_files(const io::Root& root, const binlog::TableName& table,
                         const std::vector<std::string>& files, const ReadOptions& reading,
                         const ImportOptions& options);

/// Continues the source's logs in the root's `logs/`, as a producer would. Bad input writes
/// nothing, except from a pipe that pauses: the rows before each pause are committed then.
WriteReport write_logs(const io::Root& root, const binlog::TableName& table,
                       const std::vector<std::string>& files, const ReadOptions& reading,
                       const std::string& source);

} // namespace tailrace::ingest
