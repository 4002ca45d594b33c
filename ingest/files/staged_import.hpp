#pragma once

// An import, all or nothing: logs are written where the tailer does not look, one transaction for
// each location, and published by one rename.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/ingest/files/batch_encoder.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::ingest {

struct ImportOptions {
  /// May be a side-fill's. Pass a name that a user chose through `check_source_name` first.
  std::string source = "import";
  /// Otherwise a location that has ever had rows is refused.
  bool may_append = false;
  /// Otherwise contents that the location has already are refused. All the side-fills of a
  /// partition count as one location for this.
  bool may_repeat = false;
  /// Asked once for each partition, before its first row. The rows named vanish as the new ones
  /// appear. Setting it lifts both refusals.
  std::function<std::vector<binlog::Replacement>(const binlog::Partition&)> replacements;
};

/// Refuses a name that is empty or kept for side-fills.
void check_source_name(const std::string& source);

/// Something to import, such as a file, that should not go into a location twice.
struct ImportContents {
  std::string name; ///< for messages
  std::uint64_t hash = 0;
  /// When it is known beforehand that all its rows go there.
  std::optional<binlog::Partition> partition;
};

struct WriteReport {
  std::map<binlog::Partition, std::uint64_t> rows;

  std::uint64_t total_rows() const;
};

/// Use it from one thread at a time. Unless `publish` gets as far as its rename, nothing is left
/// behind; after a crash, the next import removes what was staged.
class StagedImport {
public:
  /// `contents` lists what will be added, in order. Without any, repeats are not noticed.
  StagedImport(const io::Root& root, const schema::Table& table, ImportOptions options,
               std::vector<ImportContents> contents = {});
  StagedImport(const StagedImport&) = delete;
  StagedImport& operator=(const StagedImport&) = delete;
  ~StagedImport();

  /// Add rows with `Transaction::more`, and flush now and then to bound memory.
  BatchEncoder& encoder();
  /// The rows from now on are those of `contents[index]`. It starts at 0.
  void begin_contents(std::size_t index);
  /// Returns when the rows are queryable and durable. Of two imports that race, the refusals judge
  /// the later one as if the earlier had finished.
  WriteReport publish();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Removes what imports and log writes that died have staged. Those under way are left alone.
void remove_abandoned_staging(const io::Root& root);

} // namespace tailrace::ingest
