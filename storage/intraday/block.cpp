#include "tailrace/storage/intraday/block.hpp"

#include <fmt/format.h>

#include <span>

#include "tailrace/io/checksum.hpp"
#include "tailrace/storage/intraday/block_layout.hpp"
#include "tailrace/storage/intraday/state_files.hpp"
#include "tailrace/storage/vectorized.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

Error damage(const BlockFile& file, std::uint64_t offset, const std::string& cause) {
  return Error("a stored block is damaged: " + cause,
               fmt::format("{} at offset {}", file.path.string(), offset), rebuild_remedy);
}

const BlockHeader& header_at(const BlockFile& file, std::uint64_t offset) {
  return *reinterpret_cast<const BlockHeader*>(file.mapping.data.get() + offset);
}

std::span<const ColumnEntry> entries_of(const BlockHeader& header) {
  return {reinterpret_cast<const ColumnEntry*>(&header + 1), header.columns};
}

const ColumnEntry* find_entry(const BlockHeader& header, schema::ColumnId id) {
  const auto entries = entries_of(header);
  const auto found = std::ranges::lower_bound(entries, id, {}, &ColumnEntry::id);
  return found != entries.end() && found->id == id ? &*found : nullptr;
}

template <class Code> TAILRACE_VECTORIZED Code largest_code(const char* codes, std::size_t rows) {
  Code largest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const Code code = io::load<Code>(codes + (row * sizeof(Code)));
    largest = code > largest ? code : largest;
  }
  return largest;
}

TAILRACE_VECTORIZED bool ascends(const std::uint32_t* offsets, std::size_t entries) {
  unsigned descents = 0;
  for (std::size_t i = 0; i < entries; ++i) {
    descents |= offsets[i] > offsets[i + 1] ? 1U : 0U;
  }
  return descents == 0;
}

/// Finds a column's parts, and sums them as it goes.
class ColumnParser {
public:
  explicit ColumnParser(std::string_view bytes) : in_(bytes) {}

  std::uint64_t checksum() const { return checksum_; }

  MappedColumn parse(binlog::Type type, std::size_t rows) {
    const auto prefix = io::load<ColumnPrefix>(part(sizeof(ColumnPrefix)));
    ColumnView view{.type = type, .rows = rows};
    if (prefix.has_validity != 0) {
      view.validity = reinterpret_cast<const std::uint8_t*>(part((rows + 63) / 64 * 8));
    }
    if (type.is_fixed_width()) {
      view.values = part(rows * width_bytes(type));
      return {view, nullptr};
    }
    if (prefix.code_bytes != 0) {
      view.code_bytes = prefix.code_bytes;
      view.dictionary_size = prefix.dictionary_size;
      view.codes = part(rows * view.code_bytes);
      require(!type.is_array && view.code_bytes <= 2 &&
              (view.code_bytes == 1
                   ? largest_code<std::uint8_t>(view.codes, rows)
                   : largest_code<std::uint16_t>(view.codes, rows)) < view.dictionary_size);
    }
    const std::size_t entries = view.codes != nullptr ? view.dictionary_size : rows;
    view.offsets = reinterpret_cast<const std::uint32_t*>(part(4 * (entries + 1)));
    require(ascends(view.offsets, entries) && view.offsets[entries] == prefix.last_offset);
    if (!type.is_array) {
      view.values = part(prefix.last_offset);
      return {view, nullptr};
    }
    const auto elements =
        std::make_shared<ColumnView>(parse(type.element(), prefix.last_offset).view);
    view.elements = elements.get();
    return {view, elements};
  }

private:
  static void require(bool holds) {
    if (!holds) {
      throw Error("it points outside itself");
    }
  }

  const char* part(std::size_t size) {
    const std::string_view bytes = in_.take(size);
    in_.take(padding_after(size));
    checksum_ = io::checksum(bytes, checksum_);
    return bytes.data();
  }

  io::ByteReader in_;
  std::uint64_t checksum_ = 0;
};

/// Copying a small file, such as most partition indexes, takes a fifth of the time to map it.
io::Mapping map_or_copy(const io::File& file, std::uint64_t size_bytes) {
  constexpr std::uint64_t max_copied_bytes = 16 << 10;
  if (size_bytes <= max_copied_bytes) {
    const auto copy = std::make_shared<io::ByteBuffer>();
    if (file.read_at(0, copy->extend(size_bytes), size_bytes) == size_bytes) {
      return {{copy, copy->data()}, size_bytes};
    }
  }
  return file.map(size_bytes);
}

} // namespace

Block::Block(std::shared_ptr<const BlockFile> file, std::uint64_t offset)
    : file_(std::move(file)), offset_(offset) {
  const std::string_view bytes = file_->mapping.bytes();
  if (offset % block_alignment != 0 || offset + sizeof(BlockHeader) > bytes.size()) {
    throw damage(*file_, offset, "it is cut short");
  }
  const BlockHeader& header = header_at(*file_, offset);
  const std::uint64_t header_bytes = sizeof header + (header.columns * sizeof(ColumnEntry));
  if (header.columns > bytes.size() || header_bytes > header.size_bytes ||
      header.size_bytes > bytes.size() - offset ||
      header.checksum != io::checksum(bytes.substr(offset + 8, header_bytes - 8))) {
    throw damage(*file_, offset, "its header's checksum does not match");
  }
  if (header.magic != block_magic || header.version != block_version || header.rows == 0 ||
      header.rows > max_block_rows) {
    throw damage(*file_, offset, fmt::format("it is no block of format version {}", block_version));
  }
}

std::size_t Block::rows() const { return header_at(*file_, offset_).rows; }
std::uint64_t Block::first_row() const { return header_at(*file_, offset_).first_row; }
std::uint64_t Block::size_bytes() const { return header_at(*file_, offset_).size_bytes; }

MappedColumn Block::column(const schema::Column& column) const {
  const BlockHeader& header = header_at(*file_, offset_);
  const ColumnEntry* entry = find_entry(header, column.id);
  if (entry == nullptr) {
    return map_column(std::nullopt, header.rows, column.type);
  }
  MappedColumn stored;
  try {
    io::ByteReader block(file_->mapping.bytes().substr(offset_, header.size_bytes));
    block.take(entry->offset + padding_after(entry->offset));
    ColumnParser parser(block.take(entry->size_bytes));
    stored = parser.parse(binlog::Type::from_code(entry->type), header.rows);
    if (parser.checksum() != entry->checksum) {
      throw Error("its checksum does not match");
    }
  } catch (const Error& error) {
    throw damage(*file_, offset_, fmt::format("column {}: {}", column.name, error.cause()));
  }
  return stored.view.type == column.type ? stored
                                         : map_column(stored.view, header.rows, column.type);
}

Bounds Block::bounds(const schema::Column& column) const {
  const ColumnEntry* entry = find_entry(header_at(*file_, offset_), column.id);
  if (entry == nullptr) {
    return {.has_nulls = true};
  }
  return map_bounds({entry->min, entry->max, entry->has_nulls != 0},
                    binlog::Type::from_code(entry->type), column.type);
}

std::vector<schema::Column> Block::stored_columns() const {
  std::vector<schema::Column> columns;
  for (const ColumnEntry& entry : entries_of(header_at(*file_, offset_))) {
    columns.push_back({.id = entry.id,
                       .name = fmt::format("number {}", entry.id),
                       .type = binlog::Type::from_code(entry.type)});
  }
  return columns;
}

void Block::check() const {
  for (const schema::Column& stored : stored_columns()) {
    column(stored);
  }
}

std::vector<Block> read_blocks(io::FileSystem& fs, const io::Path& path, std::uint64_t size_bytes,
                               std::uint64_t offset) {
  const auto file = std::make_shared<const BlockFile>(
      path, map_or_copy(*fs.open(path, io::OpenMode::read), size_bytes));
  std::vector<Block> blocks;
  for (; offset < size_bytes; offset += blocks.back().size_bytes()) {
    blocks.emplace_back(file, offset);
  }
  return blocks;
}

} // namespace tailrace::storage
