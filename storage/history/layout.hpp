#pragma once

// Where history lies, and reading a partition's directory.

#include <optional>
#include <string>
#include <string_view>

#include "tailrace/io/root.hpp"
#include "tailrace/storage/history/manifest.hpp"

namespace tailrace::storage {

/// Outside readers pass over names that start with a dot and do not end in `.parquet`.
inline constexpr std::string_view manifest_name = ".manifest";
inline constexpr std::string_view locations_table_name = ".locations_table";

inline bool is_data_file_name(std::string_view name) { return name.ends_with(".parquet"); }

/// `<root>/historical/<Namespace>/<Table>`.
io::Path history_directory(const io::Root& root, const binlog::TableName& table);
/// `<Column>=<value>` for each partitioning column. Empty for an unpartitioned table.
io::Path partition_path(const schema::Table& table, const binlog::Partition& partition);
io::Path partition_directory(const io::Root& root, const schema::Table& table,
                             const binlog::Partition& partition);
/// The value of `column` that a directory of this name holds, if it is one of ours.
std::optional<std::string> directory_value(const schema::PartitioningColumn& column,
                                           std::string_view name);

/// `<root>/merging/<Namespace>/<Table>`: what is on its way into or out of history.
io::Path work_directory(const io::Root& root, const binlog::TableName& table);
/// Holds a directory for each partition, with the files that only older snapshots name.
io::Path retired_directory(const io::Root& root, const binlog::TableName& table);
/// Holds the data indexes of one file.
io::Path index_directory(const io::Root& root, const binlog::TableName& table,
                         const binlog::Partition& partition, const std::string& file_name);

enum class Scrutiny : std::uint8_t {
  none,     ///< takes the manifest at its word
  quick,    ///< lists the directory only when it has changed since the manifest was written
  thorough, ///< lists it, and checks each file's size
};

/// The empty manifest when there is no history. Throws an Error that names the file when the
/// directory's Parquet files are not the manifest's. An exchange meanwhile can cause that too.
Manifest read_manifest(io::FileSystem& fs, const io::Path& directory,
                       Scrutiny scrutiny = Scrutiny::quick);

/// The Error for a file of history that is lost or damaged.
Error damaged_history(const std::string& cause, const io::Path& path);

/// Calls `read` until it succeeds or fails in the same way twice running. What a writer does
/// between two reads can look like damage, but not the same damage again.
template <class Read> auto read_settled(Read read) {
  for (std::string last_failure;;) {
    try {
      return read();
    } catch (const Error& error) {
      if (error.code() || last_failure == error.what()) {
        throw;
      }
      last_failure = error.what();
    }
  }
}

} // namespace tailrace::storage
