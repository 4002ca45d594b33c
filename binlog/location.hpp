#pragma once

// The names of tables, partitions and sources, and their forms in file names.

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "tailrace/io/escaping.hpp"

namespace tailrace::binlog {

struct TableName {
  std::string name_space;
  std::string name;

  std::string text() const { return name_space + "." + name; }

  friend bool operator==(const TableName& a, const TableName& b) {
    return a.name_space == b.name_space && a.name == b.name;
  }
  friend bool operator<(const TableName& a, const TableName& b) {
    return std::tie(a.name_space, a.name) < std::tie(b.name_space, b.name);
  }
};

/// One value for each partitioning column, as text. Empty for an unpartitioned table.
using Partition = std::vector<std::string>;

/// Side-filled rows come from sources that start with this. No producer's name may.
inline constexpr char side_fill_mark = '~';

inline bool is_side_fill(std::string_view source) {
  return !source.empty() && source.front() == side_fill_mark;
}

/// Row order among sources: by name, with side-fills last.
inline bool source_precedes(std::string_view a, std::string_view b) {
  return std::pair(is_side_fill(a), a) < std::pair(is_side_fill(b), b);
}

/// A partition as one part of a file name: its values escaped and joined by commas, or `@`.
inline std::string escape_partition(const Partition& partition) {
  std::string name;
  for (const std::string& value : partition) {
    name += (name.empty() ? "" : ",") + io::escape_name(value);
  }
  return name.empty() ? "@" : name;
}

/// Splits at each `separator`.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != text.npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

inline std::optional<Partition> unescape_partition(std::string_view name) {
  Partition partition;
  if (name != "@") {
    for (const std::string_view part : split(name, ',')) {
      auto value = io::unescape_name(part);
      if (!value) {
        return std::nullopt;
      }
      partition.push_back(std::move(*value));
    }
  }
  return partition;
}

/// A partition for people: its values joined by commas.
inline std::string partition_text(const Partition& partition) {
  std::string text;
  for (const std::string& value : partition) {
    text += (&value == partition.data() ? "" : ",") + value;
  }
  return text;
}

/// The unit of writing, transactions and pruning. Locations sort in row order.
struct Location {
  TableName table;
  Partition partition;
  std::string source;

  std::string text() const {
    return table.text() + (partition.empty() ? "" : " " + partition_text(partition)) + " source " +
           source;
  }

  friend bool operator==(const Location& a, const Location& b) {
    return a.table == b.table && a.partition == b.partition && a.source == b.source;
  }
  friend bool operator<(const Location& a, const Location& b) {
    if (a.table == b.table && a.partition == b.partition) {
      return source_precedes(a.source, b.source);
    }
    return std::tie(a.table, a.partition) < std::tie(b.table, b.partition);
  }
};

} // namespace tailrace::binlog
