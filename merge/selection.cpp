#include "tailrace/merge/selection.hpp"

#include <algorithm>
#include <chrono>

#include "tailrace/schema/partition.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/snapshot.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::merge {
namespace {

bool exists(const io::Root& root, const schema::Table& table, const binlog::Partition& partition) {
  return binlog::escape_partition(partition).size() <= binlog::max_location_name_bytes &&
         (!storage::list_intraday_locations(root, table.name, partition).empty() ||
          root.fs().stat(storage::partition_directory(root, table, partition)));
}

} // namespace

bool Selection::covers(const schema::Table& table, const binlog::Partition& partition) const {
  return !(first && schema::partition_precedes(table, partition, *first)) &&
         !(last && schema::partition_precedes(table, *last, partition));
}

Selection parse_selection(const io::Root& root, const schema::Table& table,
                          const std::string& text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) {
    return Selection::one(schema::parse_partition(table, text));
  }
  try {
    if (const binlog::Partition whole = schema::parse_partition(table, text);
        exists(root, table, whole)) {
      return Selection::one(whole);
    }
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): then it can only be a range
  }
  const auto bound = [&](const std::string& part) {
    return part.empty() ? std::nullopt : std::optional(schema::parse_partition(table, part));
  };
  Selection range{bound(text.substr(0, dots)), bound(text.substr(dots + 2))};
  if (range.first && !range.covers(table, *range.first)) {
    throw Error("the range " + text + " ends before it starts", table.name.text());
  }
  return range;
}

std::vector<binlog::Partition> select_partitions(const io::Root& root, const schema::Table& table,
                                                 const Selection& selection) {
  if (selection.is_one()) {
    if (!exists(root, table, *selection.first)) {
      throw Error("there is no such partition", partition_title(table, *selection.first),
                  "`tailrace status --all` lists them");
    }
    return {*selection.first};
  }
  const std::string open_day =
      selection.open_at_nanos ? schema::day_calendar(table).day_of(*selection.open_at_nanos) : "";
  std::vector<binlog::Partition> partitions = storage::TableSnapshot(root, table).partitions();
  std::erase_if(partitions, [&](const binlog::Partition& partition) {
    return !selection.covers(table, partition) || std::ranges::contains(partition, open_day);
  });
  return partitions;
}

std::string partition_title(const schema::Table& table, const binlog::Partition& partition) {
  return table.name.text() + (partition.empty() ? "" : " " + binlog::partition_text(partition));
}

} // namespace tailrace::merge
