#include "tailrace/query/stored_table.hpp"

#include "tailrace/binlog/limits.hpp"
#include "tailrace/index/partition_index.hpp"
#include "tailrace/query/stored_rows.hpp"

namespace tailrace::query {
namespace {

/// Up to this many partitions that a filter names are opened without listing the table's.
constexpr std::size_t max_named_partitions = 32;

/// The partitions that a predicate spells out, when it does.
std::optional<std::vector<binlog::Partition>> named_partitions(const schema::Table& table,
                                                               const Predicate& predicate) {
  if (table.partitioning_columns.size() != 1 || !table.partitioning_columns[0].type.is_text()) {
    return std::nullopt;
  }
  const auto keys = predicate.values_of(partition_field(table, 0)).points(max_named_partitions);
  if (!keys) {
    return std::nullopt;
  }
  std::vector<binlog::Partition> partitions;
  for (const Key& key : *keys) {
    const auto& text = std::get<std::string>(key);
    if (!text.empty() && io::escape_name(text).size() <= binlog::max_location_name_bytes) {
      partitions.push_back({text});
    }
  }
  return partitions;
}

/// The entry for `key`, which is made on first use. That is done without the lock, since it reads
/// files; of two threads that make one, the first's is kept.
template <class Map, class Make>
auto& cached(std::mutex& mutex, Map& map, const typename Map::key_type& key, Make make) {
  if (const std::scoped_lock lock(mutex); map.contains(key)) {
    return map.at(key);
  }
  auto made = make();
  const std::scoped_lock lock(mutex);
  return map.try_emplace(key, std::move(made)).first->second;
}

Verdict verdict_of(bool passes) { return passes ? Verdict::all : Verdict::none; }

} // namespace

StoredTable::StoredTable(const io::Root& root, const schema::Table& table)
    : snapshot_(root, table), shape_(table_shape(table)) {}

const PartitionValues& StoredTable::values_of(const binlog::Partition& partition) {
  return cached(mutex_, partitions_, partition,
                [&] { return partition_values(table(), partition); });
}

std::vector<const PartitionValues*> StoredTable::partitions(const Predicate& predicate) {
  auto named = named_partitions(table(), predicate);
  {
    // Once there is a list, a partition that has appeared since is not part of the snapshot.
    const std::scoped_lock lock(mutex_);
    is_listed_ |= !named;
    if (is_listed_) {
      named.reset();
    }
  }
  std::vector<const PartitionValues*> found;
  for (const binlog::Partition& partition : named ? *named : snapshot_.partitions()) {
    if (const auto& values = values_of(partition); !within(values, predicate).is_never()) {
      found.push_back(&values);
    }
  }
  return found;
}

Predicate StoredTable::within(const PartitionValues& partition, const Predicate& predicate) const {
  return predicate.reduce([&](Field field, const ValueSet& values) {
    const std::size_t position = field - partition_field(table(), 0);
    return is_partition_field(table(), field)
               ? verdict_of(values.contains(partition.columns[position].view, 0))
               : Verdict::some;
  });
}

Predicate StoredTable::within(const storage::SourceSnapshot& source,
                              const Predicate& predicate) const {
  return predicate.reduce([&](Field field, const ValueSet& values) {
    return field == source_field(table())
               ? verdict_of(values.contains(text_value(source.location.source).view, 0))
               : Verdict::some;
  });
}

std::uint64_t StoredTable::count_locations() {
  std::uint64_t count = 0;
  for (const PartitionValues* partition : partitions({})) {
    count += std::ranges::count_if(open(*partition).sources, [](const auto& source) {
      return source.history_rows + source.intraday_rows() > 0;
    });
  }
  return count;
}

const std::vector<storage::Block>& StoredTable::blocks(const storage::SourceSnapshot& source) {
  return cached(mutex_, blocks_, &source, [&] {
    std::vector<storage::Extent> extents = source.state.row_extents();
    std::erase_if(extents, [&](const storage::Extent& extent) {
      return extent.first_row + extent.rows <= source.first_row;
    });
    return storage::read_blocks(root(), source.location, extents);
  });
}

const std::optional<std::vector<storage::Block>>&
StoredTable::partition_index(const storage::SourceSnapshot& source) {
  return cached(mutex_, indexes_, &source, [&] {
    return source.is_covered_by_state()
               ? index::stored_partition_index(root(), source.location, source.state,
                                               index::partition_index_keys(table()))
               : std::nullopt;
  });
}

const storage::HistoryReader& StoredTable::reader(const storage::FileSnapshot& file) {
  return cached(mutex_, readers_, &file, [&] { return storage::HistoryReader(root().fs(), file); });
}

const index::IndexFile* StoredTable::index_file(const storage::FileSnapshot& file,
                                                const index::IndexKeys& keys) {
  const auto open = [&] {
    return index::IndexFile::open(root().fs(), file, index::key_columns(table(), keys));
  };
  return cached(mutex_, index_files_, {&file, keys}, open).get();
}

const index::LiveIndex& StoredTable::live_index(const storage::SourceSnapshot& source,
                                                const index::IndexKeys& keys) {
  return cached(mutex_, live_indexes_, {&source, keys}, [&] {
    return index::read_live_index(root(), source.location, source.state,
                                  index::key_columns(table(), keys));
  });
}

} // namespace tailrace::query
