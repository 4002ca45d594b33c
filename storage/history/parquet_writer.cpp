#include "tailrace/storage/history/parquet_writer.hpp"

#include <arrow/io/memory.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include "tailrace/io/checksum.hpp"
#include "tailrace/storage/history/parquet_terms.hpp"

namespace tailrace::storage {
namespace {

using binlog::Scalar;
using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;

constexpr std::string_view parquet_magic = "PAR1";
/// Write-back alone may fill only a disk's cache, and leave the last sync all of it to wait for.
constexpr std::uint64_t sync_step_bytes = 16 << 20;

std::shared_ptr<const LogicalType> logical_type(binlog::Type type, bool has_utc_flag) {
  switch (type.scalar) {
  case Scalar::int8:
    return LogicalType::Int(8, true);
  case Scalar::int16:
    return LogicalType::Int(16, true);
  case Scalar::character:
    return LogicalType::Int(16, false);
  case Scalar::string:
    return LogicalType::String();
  case Scalar::timestamp:
    return LogicalType::Timestamp(has_utc_flag, LogicalType::TimeUnit::NANOS);
  case Scalar::date:
    return LogicalType::Date();
  case Scalar::time:
    return LogicalType::Time(false, LogicalType::TimeUnit::NANOS);
  case Scalar::decimal:
    return LogicalType::Decimal(type.precision, type.scale);
  default:
    return LogicalType::None();
  }
}

NodePtr leaf_node(const std::string& name, binlog::Type type, int id, bool has_utc_flag) {
  using parquet::Type;
  // In the order of Physical.
  constexpr std::array types{Type::BOOLEAN,
                             Type::INT32,
                             Type::INT64,
                             Type::FLOAT,
                             Type::DOUBLE,
                             Type::BYTE_ARRAY,
                             Type::FIXED_LEN_BYTE_ARRAY};
  const Physical physical = physical_type(type);
  return parquet::schema::PrimitiveNode::Make(
      name, Repetition::OPTIONAL, logical_type(type, has_utc_flag),
      types.at(static_cast<std::size_t>(physical)),
      physical == Physical::wide_decimal ? static_cast<int>(sizeof(binlog::Int128)) : -1, id);
}

NodePtr column_node(const schema::Column& column, bool has_utc_flag) {
  const int id = column.id == 0 ? -1 : static_cast<int>(column.id);
  if (!column.type.is_array) {
    return leaf_node(column.name, column.type, id, has_utc_flag);
  }
  const NodePtr list = GroupNode::Make("list", Repetition::REPEATED,
                                       {leaf_node("element", column.type, -1, has_utc_flag)});
  return GroupNode::Make(column.name, Repetition::OPTIONAL, {list}, LogicalType::List(), id);
}

void describe(const EncodedChunk& chunk, std::uint64_t offset,
              parquet::ColumnChunkMetaDataBuilder& metadata) {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(static_cast<std::int64_t>(chunk.statistics.nulls));
  if (chunk.statistics.has_range) {
    statistics.set_min(chunk.statistics.min).set_max(chunk.statistics.max);
    statistics.is_min_value_exact = statistics.is_max_value_exact = true;
    statistics.set_is_signed(metadata.descr()->sort_order() == parquet::SortOrder::SIGNED);
  }
  metadata.SetStatistics(statistics);

  const bool has_dictionary = chunk.dictionary_bytes > 0;
  std::map<parquet::Encoding::type, std::int32_t> dictionary_pages;
  if (has_dictionary) {
    dictionary_pages[parquet::Encoding::PLAIN] = 1;
  }
  const auto start = static_cast<std::int64_t>(offset);
  metadata.Finish(static_cast<std::int64_t>(chunk.levels), has_dictionary ? start : 0, -1,
                  start + static_cast<std::int64_t>(chunk.dictionary_bytes),
                  std::ssize(chunk.bytes), static_cast<std::int64_t>(chunk.uncompressed_bytes),
                  has_dictionary, false, dictionary_pages,
                  {{to_parquet(chunk.encoding), static_cast<std::int32_t>(chunk.data_pages)}});
}

} // namespace

struct ParquetWriter::State {
  std::unique_ptr<io::File> file;
  std::uint64_t size_bytes = parquet_magic.size();
  std::uint64_t synced_bytes = 0;
  parquet::SchemaDescriptor schema;
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata;
};

ParquetWriter::ParquetWriter(io::FileSystem& fs, const io::Path& path,
                             std::span<const schema::Column> columns,
                             const schema::MergeSettings& settings)
    : state_(std::make_unique<State>()) {
  parquet::schema::NodeVector nodes;
  for (const schema::Column& column : columns) {
    nodes.push_back(column_node(column, settings.has_utc_flag));
  }
  state_->schema.Init(GroupNode::Make("schema", Repetition::REQUIRED, nodes));
  state_->metadata = parquet::FileMetaDataBuilder::Make(
      &state_->schema,
      parquet::WriterProperties::Builder().compression(to_parquet(settings.codec))->build());
  state_->file = fs.open(path, io::OpenMode::create_new);
  state_->file->write_at(0, parquet_magic);
}

ParquetWriter::ParquetWriter(ParquetWriter&&) noexcept = default;
ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::add_row_group(std::uint64_t rows, std::span<const EncodedChunk> chunks) {
  parquet::RowGroupMetaDataBuilder* group = state_->metadata->AppendRowGroup();
  group->set_num_rows(static_cast<std::int64_t>(rows));
  const std::uint64_t start = state_->size_bytes;
  std::uint64_t uncompressed_bytes = 0;
  std::vector<std::string_view> parts;
  for (const EncodedChunk& chunk : chunks) {
    describe(chunk, state_->size_bytes, *group->NextColumnChunk());
    state_->size_bytes += chunk.bytes.size();
    uncompressed_bytes += chunk.uncompressed_bytes;
    parts.emplace_back(chunk.bytes);
  }
  group->Finish(static_cast<std::int64_t>(uncompressed_bytes));
  state_->file->write_parts_at(start, parts.data(), parts.size());
  if (state_->size_bytes - state_->synced_bytes < sync_step_bytes) {
    state_->file->start_writeback(start, state_->size_bytes - start);
  } else {
    state_->file->sync();
    state_->synced_bytes = state_->size_bytes;
  }
}

WrittenFile ParquetWriter::finish(const FooterEntries& entries) {
  const auto key_values = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : entries) {
    key_values->Append(key, value);
  }
  const auto sink = parquet::CreateOutputStream();
  parquet::WriteFileMetaData(*state_->metadata->Finish(key_values), sink.get());
  PARQUET_ASSIGN_OR_THROW(const auto buffer, sink->Finish());
  const std::string_view footer(*buffer);
  state_->file->write_at(state_->size_bytes, footer);
  state_->file->sync();
  state_->file.reset();
  return {state_->size_bytes + footer.size(), io::checksum(footer)};
}

WrittenFile write_parquet_file(io::FileSystem& fs, const io::Path& path,
                               std::span<const schema::Column> columns,
                               std::span<const binlog::ColumnView> views,
                               const FooterEntries& entries,
                               const schema::MergeSettings& settings) {
  ParquetWriter writer(fs, path, columns, settings);
  if (views.front().rows > 0) {
    ChunkEncoder encoder(settings.codec);
    std::vector<EncodedChunk> chunks;
    for (const binlog::ColumnView& view : views) {
      chunks.push_back(encoder.encode(view));
    }
    writer.add_row_group(views.front().rows, chunks);
  }
  return writer.finish(entries);
}

} // namespace tailrace::storage
