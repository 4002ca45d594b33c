#include "tailrace/storage/history/history_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/storage/history/layout.hpp"

namespace tailrace::storage {
namespace {

io::Mapping map_file(io::FileSystem& fs, const FileSnapshot& snapshot) {
  // A file is linked at its retired path before it leaves the other.
  auto file = fs.try_open(snapshot.path, io::OpenMode::read);
  if (!file) {
    file = fs.try_open(snapshot.retired_path, io::OpenMode::read);
  }
  if (!file) {
    throw damaged_history("the file is missing", snapshot.path);
  }
  const std::uint64_t size = file->size();
  if (size != snapshot.file->size_bytes) {
    throw damaged_history(
        fmt::format("expected {} bytes, found {}", snapshot.file->size_bytes, size), snapshot.path);
  }
  io::Mapping mapping = file->map(size);
  if (!mapping.bytes().starts_with("PAR1") ||
      io::checksum(parquet_footer(mapping.bytes())) != snapshot.file->footer_checksum) {
    throw damaged_history("the checksum of its footer does not match", snapshot.path);
  }
  return mapping;
}

} // namespace

struct HistoryReader::State {
  FileSnapshot snapshot;
  ParquetSource source;
  /// For each chunk, so that reading many ranges of one checks it once.
  std::vector<std::atomic<bool>> is_checked;

  State(io::FileSystem& fs, const FileSnapshot& file)
      : snapshot(file), source(map_file(fs, file), file.path),
        is_checked(file.file->row_groups.size() * file.file->columns.size()) {}

  void check_chunk(std::size_t row_group, std::size_t position) {
    const HistoryFile& file = *snapshot.file;
    std::atomic<bool>& flag = is_checked[(row_group * file.columns.size()) + position];
    if (!flag && io::checksum(source.chunk_bytes(row_group, position)) !=
                     file.row_groups[row_group].chunks[position].checksum) {
      throw damaged_history(fmt::format("the checksum of column {} in row group {} does not match",
                                        file.columns[position].name, row_group),
                            snapshot.path);
    }
    flag = true;
  }

  MappedColumn read(std::size_t row_group, const schema::Column& column, RowRange range) {
    const auto position = snapshot.file->position_of(column.id);
    if (!position) {
      return map_column(std::nullopt, range.count, column.type);
    }
    check_chunk(row_group, *position);
    MappedColumn stored =
        source.read(row_group, *position, snapshot.file->columns[*position].type, range);
    if (stored.view.type == column.type) {
      return stored;
    }
    const MappedColumn mapped = map_column(stored.view, range.count, column.type);
    return {mapped.view, std::make_shared<std::pair<MappedColumn, MappedColumn>>(stored, mapped)};
  }

  std::vector<std::uint32_t> rows_not_hidden(std::size_t row_group, RowRange range) {
    const MappedColumn sources = read(row_group, source_column(), range);
    const MappedColumn numbers = read(row_group, seq_column(), range);
    std::vector<std::uint32_t> rows;
    std::string_view name;
    std::uint64_t first_kept = 0;
    for (std::uint32_t row = 0; row < range.count; ++row) {
      if (const auto next = sources.view.at<std::string_view>(row); row == 0 || next != name) {
        name = next;
        const auto found = std::ranges::find(snapshot.hidden, name, &binlog::Replacement::source);
        first_kept = found == snapshot.hidden.end() ? 0 : found->end_row;
      }
      if (numbers.view.at<std::uint64_t>(row) >= first_kept) {
        rows.push_back(row);
      }
    }
    return rows;
  }
};

HistoryReader::HistoryReader(io::FileSystem& fs, const FileSnapshot& file)
    : state_(std::make_unique<State>(fs, file)) {}

HistoryReader::HistoryReader(HistoryReader&&) noexcept = default;
HistoryReader& HistoryReader::operator=(HistoryReader&&) noexcept = default;
HistoryReader::~HistoryReader() = default;

HistoryRows HistoryReader::read(std::size_t row_group, std::span<const schema::Column> columns,
                                RowRange range) const {
  const std::size_t stored_rows = state_->snapshot.file->row_groups.at(row_group).rows;
  range.first = std::min(range.first, stored_rows);
  range.count = std::min(range.count, stored_rows - range.first);
  HistoryRows result{.rows = range.count};
  std::vector<std::uint32_t> kept;
  if (!state_->snapshot.hidden.empty()) {
    kept = state_->rows_not_hidden(row_group, range);
    result.rows = kept.size();
  }
  for (const schema::Column& column : columns) {
    MappedColumn decoded = state_->read(row_group, column, range);
    if (result.rows < range.count) {
      const auto buffer = std::make_shared<binlog::ColumnBuffer>(column.type);
      buffer->gather(decoded.view, kept.data(), kept.size());
      decoded = {buffer->view(), buffer};
    }
    result.columns.push_back(std::move(decoded));
  }
  return result;
}

void HistoryReader::check_bytes() const {
  const HistoryFile& file = *state_->snapshot.file;
  for (std::size_t row_group = 0; row_group < file.row_groups.size(); ++row_group) {
    for (std::size_t position = 0; position < file.columns.size(); ++position) {
      state_->check_chunk(row_group, position);
    }
  }
}

} // namespace tailrace::storage
