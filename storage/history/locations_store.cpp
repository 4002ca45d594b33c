#include "tailrace/storage/history/locations_store.hpp"

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/parquet_writer.hpp"

namespace tailrace::storage {
namespace {

using binlog::Scalar;

constexpr io::RecordKind locations_kind{"TRLOCAT\n", 1};
constexpr std::uint64_t max_file_bytes = std::uint64_t{1} << 30U;

io::Path record_path(const io::Root& root, const binlog::TableName& table) {
  return history_directory(root, table) / locations_table_name / "record";
}

void write_parquet(io::FileSystem& fs, const io::Path& path, const schema::Table& table,
                   const Locations& locations) {
  std::vector<schema::Column> columns{
      {0, "Filename", {Scalar::string}},     {0, "Size", {Scalar::int64}},
      {0, "Format", {Scalar::string}},       {0, "LastModifiedNanos", {Scalar::int64}},
      {0, "ColumnVersion", {Scalar::int32}}, {0, "RowGroupSizes", {Scalar::int64, true}}};
  const std::size_t first_value = columns.size();
  for (const schema::PartitioningColumn& column : table.partitioning_columns) {
    const bool clashes = std::ranges::contains(columns, column.name, &schema::Column::name);
    columns.push_back({0, (clashes ? "Partition_" : "") + column.name, {Scalar::string}});
  }
  std::vector<binlog::ColumnBuffer> buffers;
  buffers.reserve(columns.size());
  for (const schema::Column& column : columns) {
    buffers.emplace_back(column.type);
  }
  for (const ListedPartition& listed : locations.partitions) {
    for (const ListedFile& file : listed.files) {
      buffers[0].push<std::string_view>(
          (partition_path(table, listed.partition) / file.name).native());
      buffers[1].push(file.rows());
      buffers[2].push<std::string_view>("PARQUET");
      buffers[3].push(file.modified_nanos);
      buffers[4].push(file.schema_version);
      for (const std::uint64_t rows : file.row_group_sizes) {
        buffers[5].elements().push(rows);
      }
      buffers[5].end_array();
      for (std::size_t i = 0; i < listed.partition.size(); ++i) {
        buffers[first_value + i].push<std::string_view>(listed.partition[i]);
      }
    }
  }
  std::vector<binlog::ColumnView> views(buffers.size());
  std::ranges::transform(buffers, views.begin(), &binlog::ColumnBuffer::view);
  write_parquet_file(fs, path, columns, views);
}

} // namespace

static auto fields_of(ListedFile& file) {
  return std::tie(file.name, file.internal_partition, file.size_bytes, file.modified_nanos,
                  file.schema_version, file.row_group_sizes);
}
static auto fields_of(ListedPartition& listed) {
  return std::tie(listed.partition, listed.stamp, listed.files, listed.problem);
}
static auto fields_of(ListedDirectory& directory) {
  return std::tie(directory.path, directory.stamp);
}
static auto fields_of(Locations& locations) {
  return std::tie(locations.directories, locations.partitions, locations.table_checksum);
}

io::Path locations_parquet_path(const io::Root& root, const binlog::TableName& table) {
  return history_directory(root, table) / locations_table_name / "table";
}

std::optional<Locations> load_locations(const io::Root& root, const binlog::TableName& table) {
  const io::Path path = record_path(root, table);
  try {
    const std::string bytes = io::read_file(root.fs(), path, max_file_bytes).value_or("");
    return io::decode_record<Locations>(locations_kind, bytes, path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Locations store_locations(const io::Root& root, const schema::Table& table, Locations locations) {
  io::FileSystem& fs = root.fs();
  const io::Path path = locations_parquet_path(root, table.name);
  const io::Path staged = path.parent_path() / ".table.new";
  fs.remove(staged);
  write_parquet(fs, staged, table, locations);
  locations.table_checksum = io::checksum(io::read_file(fs, staged, max_file_bytes).value_or(""));
  fs.rename(staged, path);
  io::replace_file(fs, record_path(root, table.name), io::encode_record(locations_kind, locations),
                   io::Durability::visible);
  return locations;
}

bool has_intact_parquet(const io::Root& root, const binlog::TableName& table,
                        const Locations& locations) {
  const auto bytes = io::read_file(root.fs(), locations_parquet_path(root, table), max_file_bytes);
  return bytes && io::checksum(*bytes) == locations.table_checksum;
}

} // namespace tailrace::storage
