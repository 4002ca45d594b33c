#include "tailrace/storage/history/manifest.hpp"

#include <algorithm>
#include <map>

#include "tailrace/io/record_fields.hpp"
#include "tailrace/storage/column_mapping.hpp"

namespace tailrace::storage {
namespace {

constexpr io::RecordKind manifest_kind{"TRMANIF\n", 1};

} // namespace

static auto fields_of(SourceRows& part) {
  return std::tie(part.source, part.rows, part.first_row, part.end_row);
}
static auto fields_of(ColumnChunk& chunk) {
  return std::tie(chunk.bounds.min, chunk.bounds.max, chunk.bounds.has_nulls, chunk.checksum);
}
static auto fields_of(RowGroup& group) {
  return std::tie(group.first_row, group.rows, group.sources, group.chunks);
}
static auto fields_of(FileColumn& column) { return std::tie(column.id, column.name, column.type); }
static auto fields_of(HistoryFile& file) {
  return std::tie(file.name, file.internal_partition, file.kind, file.size_bytes,
                  file.footer_checksum, file.written_nanos, file.schema_version, file.columns,
                  file.row_groups);
}
static auto fields_of(MergedSource& merged) {
  return std::tie(merged.source, merged.end_row, merged.whole_from, merged.first_log);
}
static auto fields_of(Manifest& manifest) {
  return std::tie(manifest.directory_nanos, manifest.sources, manifest.files);
}

const schema::Column& source_column() {
  static const schema::Column column{0x7FFF'FF00, "_source", {binlog::Scalar::string}};
  return column;
}

const schema::Column& seq_column() {
  static const schema::Column column{0x7FFF'FF01, "_seq", {binlog::Scalar::int64}};
  return column;
}

std::uint64_t HistoryFile::rows() const {
  return row_groups.empty() ? 0 : row_groups.back().first_row + row_groups.back().rows;
}

std::vector<SourceRows> HistoryFile::sources() const {
  std::map<std::string_view, SourceRows, decltype(&binlog::source_precedes)> totals(
      binlog::source_precedes);
  for (const RowGroup& group : row_groups) {
    for (const SourceRows& part : group.sources) {
      if (auto [entry, is_new] = totals.try_emplace(part.source, part); !is_new) {
        SourceRows& total = entry->second;
        total.rows += part.rows;
        total.first_row = std::min(total.first_row, part.first_row);
        total.end_row = std::max(total.end_row, part.end_row);
      }
    }
  }
  std::vector<SourceRows> result;
  result.reserve(totals.size());
  for (auto& entry : totals) {
    result.push_back(std::move(entry.second));
  }
  return result;
}

std::optional<std::size_t> HistoryFile::position_of(schema::ColumnId id) const {
  const auto found = std::ranges::find(columns, id, &FileColumn::id);
  return found == columns.end() ? std::nullopt
                                : std::optional<std::size_t>(found - columns.begin());
}

Bounds HistoryFile::bounds(const RowGroup& group, const schema::Column& column) const {
  const auto position = position_of(column.id);
  return position ? map_bounds(group.chunks[*position].bounds, columns[*position].type, column.type)
                  : Bounds{.has_nulls = true};
}

const MergedSource* Manifest::find_source(std::string_view source) const {
  const auto found =
      std::ranges::lower_bound(sources, source, binlog::source_precedes, &MergedSource::source);
  return found != sources.end() && found->source == source ? &*found : nullptr;
}

std::string encode_manifest(const Manifest& manifest) {
  return io::encode_record(manifest_kind, manifest);
}

Manifest decode_manifest(std::string_view bytes, const io::Path& path) {
  return io::decode_record<Manifest>(manifest_kind, bytes, path);
}

} // namespace tailrace::storage
