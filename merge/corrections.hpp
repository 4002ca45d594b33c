#pragma once

// Changing days that are already there. Both ways are imports, so the new rows become visible in
// the import's one commit; a merge then only moves them. If that is interrupted, the next does it.

#include <functional>
#include <string>

#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/merge/job_options.hpp"

namespace tailrace::merge {

/// Runs an import with these options, as `ingest::import_files` does.
using Import = std::function<ingest::WriteReport(const ingest::ImportOptions&)>;

/// Adds the rows under a new source that follows all others, in a file of its own in each
/// partition. No other file is touched. Unless `may_repeat`, contents are side-filled only once.
ingest::WriteReport side_fill(const io::Root& root, const schema::Table& table,
                              const Import& import, bool may_repeat, const JobOptions& options);

struct Replace {
  std::string source;
  /// Otherwise only the rows of `source` go.
  bool all_sources = false;
};

/// In each partition that the import has rows for, they take the place of the old ones.
ingest::WriteReport replace_rows(const io::Root& root, const schema::Table& table,
                                 const Import& import, const Replace& replace,
                                 const JobOptions& options);

} // namespace tailrace::merge
