#include "tailrace/merge/stretches.hpp"

#include <array>
#include <numeric>

#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::merge {
namespace {

using storage::MappedColumn;

MappedColumn constant_source(const std::string& source, std::size_t rows) {
  struct Owner {
    std::string name;
    std::array<std::uint32_t, 2> offsets;
    std::string codes;
  };
  const auto owner = std::make_shared<Owner>(
      source, std::array{0U, static_cast<std::uint32_t>(source.size())}, std::string(rows, '\0'));
  return {{.type = storage::source_column().type,
           .rows = rows,
           .values = owner->name.data(),
           .offsets = owner->offsets.data(),
           .codes = owner->codes.data(),
           .code_bytes = 1,
           .dictionary_size = 1},
          owner};
}

MappedColumn row_numbers(std::uint64_t first, std::size_t rows) {
  const auto owner = std::make_shared<io::ByteBuffer>();
  owner->resize(rows * sizeof first);
  std::ranges::iota(std::span(owner->as<std::uint64_t>(), rows), first);
  return {{.type = storage::seq_column().type, .rows = rows, .values = owner->data()}, owner};
}

struct BlockRows {
  std::string source;
  io::Path path;
  std::uint64_t offset;
  std::uint64_t first_row;
  std::size_t rows;

  storage::HistoryRows operator()(const io::Mapping& file,
                                  std::span<const schema::Column> columns) const {
    const storage::Block block(std::make_shared<storage::BlockFile>(path, file), offset);
    storage::HistoryRows result{.rows = rows};
    for (const schema::Column& column : columns) {
      if (column.id == storage::source_column().id) {
        result.columns.push_back(constant_source(source, rows));
      } else if (column.id == storage::seq_column().id) {
        result.columns.push_back(row_numbers(first_row, rows));
      } else {
        const MappedColumn whole = block.column(column);
        result.columns.push_back(
            {whole.view.slice(first_row - block.first_row(), rows),
             std::make_shared<std::pair<storage::Block, MappedColumn>>(block, whole)});
      }
    }
    return result;
  }
};

} // namespace

std::vector<Stretch> intraday_stretches(const io::Root& root, const storage::SourceSnapshot& source,
                                        std::uint64_t first_row, std::uint64_t end_row) {
  std::vector<Stretch> stretches;
  for (const storage::Extent& extent : source.state.row_extents()) {
    if (std::max(first_row, extent.first_row) >=
        std::min(end_row, extent.first_row + extent.rows)) {
      continue;
    }
    const io::Path path =
        storage::extent_path(storage::location_directory(root, source.location), extent);
    const auto map_file = [&fs = root.fs(), path, size = extent.size_bytes] {
      return fs.open(path, io::OpenMode::read)->map(size);
    };
    std::uint64_t offset = 0;
    for (const storage::Block& block : storage::read_blocks(root, source.location, {extent})) {
      const std::uint64_t first = std::max(first_row, block.first_row());
      const std::uint64_t end = std::min(end_row, block.first_row() + block.rows());
      if (first < end) {
        stretches.emplace_back(end - first, map_file,
                               BlockRows{source.location.source, path, offset, first, end - first});
      }
      offset += block.size_bytes();
    }
  }
  if (first_row < end_row && count_rows(stretches) != end_row - first_row) {
    throw Error("its blocks do not hold the rows that its checkpoint counts",
                source.location.text());
  }
  return stretches;
}

std::vector<Stretch> file_stretches(io::FileSystem& fs, const storage::FileSnapshot& file) {
  const auto reader = std::make_shared<storage::HistoryReader>(fs, file);
  std::vector<Stretch> stretches;
  stretches.reserve(file.file->row_groups.size());
  for (std::size_t group = 0; group < file.file->row_groups.size(); ++group) {
    stretches.emplace_back(
        file.file->row_groups[group].rows, nullptr,
        [reader, group](const io::Mapping&, std::span<const schema::Column> columns) {
          return reader->read(group, columns);
        });
  }
  return stretches;
}

std::uint64_t count_rows(std::span<const Stretch> stretches) {
  return std::transform_reduce(stretches.begin(), stretches.end(), std::uint64_t{0}, std::plus(),
                               std::mem_fn(&Stretch::rows));
}

std::vector<schema::Column> file_columns(const schema::Table& table) {
  std::vector<schema::Column> columns = table.columns;
  columns.push_back(storage::source_column());
  columns.push_back(storage::seq_column());
  return columns;
}

} // namespace tailrace::merge
