#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tailrace/ingest/files/read_options.hpp"
#include "tailrace/schema/import_source.hpp"

namespace tailrace::ingest {

/// Says which column of a file or batch fills each column of a table, from their names, the
/// schema's ImportSource and the options. Any thread may call it.
class ColumnMap {
public:
  struct Target {
    schema::ImportColumn rule;
    binlog::Type type;
    /// Every row's text, in place of a column.
    std::optional<std::string> constant;
  };

  struct Found {
    std::size_t column = 0;
    /// Otherwise the file has the table's own name, and so its own values, not the rule's.
    bool follows_rule = true;
  };

  struct Match {
    std::vector<std::optional<Found>> sources; ///< one for each target
    std::vector<std::string> extra;            ///< names that fill nothing, and are not ignored
    std::vector<std::string> missing;          ///< stored columns that nothing fills
  };

  /// Unless the options name an ImportSource, the first of `source_type` applies, if there is one.
  ColumnMap(const schema::Table& table, const ReadOptions& options, std::string_view source_type);

  /// The stored columns, and then the partitioning ones.
  const std::vector<Target>& targets() const { return targets_; }
  std::size_t stored_columns() const { return stored_columns_; }
  const std::string& array_delimiter() const { return array_delimiter_; }

  /// Whether a header that has this name would be of use.
  bool knows(std::string_view name) const;
  /// Throws an Error that names `origin` when two names fit one column equally well.
  Match match(const std::vector<std::string>& names, const std::string& origin) const;
  /// The names of a file without a header, when it has as many columns as the table needs.
  std::optional<std::vector<std::string>> names_by_position(std::size_t count) const;

private:
  Target& target_named(std::string_view name, const std::string& option);
  void apply_import_source(const schema::Table& table, const ReadOptions& options,
                           std::string_view source_type);

  std::vector<Target> targets_;
  std::size_t stored_columns_;
  std::vector<std::size_t> declared_order_;
  std::string array_delimiter_ = ",";
  std::set<std::string> known_;
  std::set<std::string> ignored_;
};

/// What is left of a name without its case, spaces and punctuation between words.
std::string loose_name(std::string_view name);

} // namespace tailrace::ingest
