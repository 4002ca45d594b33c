#include "tailrace/index/history/index_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tailrace/index/data_index.hpp"
#include "tailrace/io/checksum.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/merge_settings.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;
using Columns = std::span<const schema::Column>;

/// A lookup decodes the keys of a whole row group.
constexpr std::size_t row_group_entries = 16384;
/// Past this, it is a few keys with huge row sets that break the budget, and no split would help.
constexpr std::uint32_t max_shares = 4096;
constexpr std::uint64_t max_summary_bytes = std::uint64_t{1} << 30U;

constexpr std::string_view row_set_codec =
    R"({"version":"unknown","columnTypes":[{"columnName":"dh_row_set","codec":{)"
    R"("codecName":"io.deephaven.engine.table.impl.dataindex.RowSetCodec",)"
    R"("dataType":"io.deephaven.engine.rowset.RowSet"}}]})";

io::Path entries_path(const io::Path& directory, Columns keys) {
  return directory / (index_id(keys) + ".parquet");
}

io::Path summary_path(const io::Path& directory, Columns keys) {
  return directory / (index_id(keys) + ".summary");
}

Error damaged_index(const Error& error, const io::Path& path) {
  return error.code() ? error
                      : Error("a data index is damaged: " + error.cause(), path.string(),
                              "`tailrace index create` with its table and columns writes it again");
}

/// The rows whose key's hash leaves `share` when divided by `shares`.
std::vector<std::uint32_t> rows_in_share(std::span<const ColumnView> keys, std::uint32_t shares,
                                         std::uint32_t share) {
  std::vector<std::uint64_t> hashes(keys.front().rows);
  for (const ColumnView& key : keys) {
    binlog::visit(key.type.scalar, [&]<class T>(T) {
      for (std::size_t row = 0; row < key.rows; ++row) {
        std::uint64_t bits = hashes[row];
        if constexpr (sizeof(T) > sizeof bits) {
          bits += key.is_null(row) ? 0 : io::checksum(key.bytes_at(row));
        } else {
          bits += key.is_null(row) ? 0 : storage::order_key(key.at<T>(row));
        }
        hashes[row] = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U;
      }
    });
  }
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < hashes.size(); ++row) {
    if (static_cast<std::uint32_t>(hashes[row] >> 32U) % shares == share) {
      rows.push_back(row);
    }
  }
  return rows;
}

class IndexWriter {
public:
  IndexWriter(io::FileSystem& fs, const io::Path& path, const storage::FileSnapshot& data,
              Columns keys, const schema::MergeSettings& settings, std::uint64_t budget_bytes)
      : data_(data), reader_(fs, data), keys_(keys), budget_bytes_(budget_bytes),
        encoder_(settings.codec), writer_(fs, path, entry_columns(keys), settings) {
    for (const schema::Column& column : entry_columns(keys)) {
      summary_.columns.push_back({column.id, column.name, column.type});
    }
  }

  storage::HistoryFile write() {
    write_share(1, 0);
    const storage::WrittenFile written =
        writer_.finish({{"deephaven", std::string(row_set_codec)}});
    summary_.size_bytes = written.size_bytes;
    summary_.footer_checksum = written.footer_checksum;
    return summary_;
  }

private:
  /// When a share of the keys does not fit the budget it is divided further, by how far it came. A
  /// key is never in two shares.
  void write_share(std::uint32_t shares, std::uint32_t share) {
    auto builder = std::make_unique<IndexBuilder>(keys_);
    const std::vector<storage::RowGroup>& groups = data_.file->row_groups;
    for (std::size_t number = 0; number < groups.size(); ++number) {
      if (builder->size() > 1 && shares < max_shares && builder->size_bytes() > budget_bytes_) {
        builder.reset();
        const auto parts = static_cast<std::uint32_t>((groups.size() / number) + 1);
        for (std::uint32_t part = 0; part < parts; ++part) {
          write_share(shares * parts, share + (part * shares));
        }
        return;
      }
      const storage::HistoryRows rows = reader_.read(number, keys_);
      std::vector<ColumnView> keys;
      for (const storage::MappedColumn& column : rows.columns) {
        keys.push_back(column.view);
      }
      if (shares == 1) {
        builder->add(keys, groups[number].first_row);
      } else {
        builder->add(keys, groups[number].first_row, rows_in_share(keys, shares, share));
      }
    }
    builder->finish(row_group_entries, [this](IndexBuilder::Entries entries) { add(entries); });
  }

  void add(IndexBuilder::Entries entries) {
    storage::RowGroup group{.first_row = entries_, .rows = entries.front().rows};
    std::vector<storage::EncodedChunk> chunks;
    for (const ColumnView& column : entries) {
      group.chunks.push_back(chunks.emplace_back(encoder_.encode(column)).summary);
    }
    writer_.add_row_group(group.rows, chunks);
    entries_ += group.rows;
    summary_.row_groups.push_back(std::move(group));
  }

  const storage::FileSnapshot& data_;
  storage::HistoryReader reader_;
  Columns keys_;
  std::uint64_t budget_bytes_;
  storage::HistoryFile summary_;
  std::uint64_t entries_ = 0;
  storage::ChunkEncoder encoder_;
  storage::ParquetWriter writer_;
};

/// The summary comes last, so an index that has one is whole.
void write_index(io::FileSystem& fs, const schema::Table& table, const storage::FileSnapshot& file,
                 Columns keys, std::uint64_t budget_bytes) {
  const io::Path path = entries_path(file.index_directory, keys);
  const io::Path staged = io::Path(path).replace_extension(".new");
  io::make_durable_directories(fs, file.index_directory);
  remove_index_file(fs, file, keys);
  fs.remove(staged);
  storage::Manifest summary;
  summary.files.push_back(
      IndexWriter(fs, staged, file, keys, schema::merge_settings(table), budget_bytes).write());
  summary.files[0].name = path.filename();
  fs.rename(staged, path);
  io::replace_file(fs, summary_path(file.index_directory, keys), storage::encode_manifest(summary));
}

bool is_whole(io::FileSystem& fs, const storage::FileSnapshot& file, Columns keys) {
  try {
    const auto index = IndexFile::open(fs, file, keys);
    if (index) {
      index->check_bytes();
    }
    return index != nullptr;
  } catch (const Error&) {
    return false;
  }
}

} // namespace

storage::FooterEntries index_footer(const schema::Table& table, const storage::FileSnapshot& file) {
  // Column names are identifiers and paths are percent-encoded, so neither needs escaping in JSON.
  std::vector<std::string> entries;
  for (const IndexKeys& keys : data_indexes(table)) {
    const std::vector<schema::Column> columns = key_columns(table, keys);
    std::vector<std::string> names;
    for (const schema::Column& column : columns) {
      names.push_back(column.name);
    }
    const io::Path path = entries_path(file.index_directory, columns);
    entries.push_back(fmt::format(R"({{"columns":["{}"],"indexTablePath":"{}"}})",
                                  fmt::join(names, R"(",")"),
                                  path.lexically_relative(file.path.parent_path()).string()));
  }
  if (entries.empty()) {
    return {};
  }
  return {{"deephaven",
           fmt::format(R"({{"version":"unknown","dataIndexes":[{}]}})", fmt::join(entries, ","))}};
}

std::size_t write_index_files(io::FileSystem& fs, const schema::Table& table,
                              const storage::FileSnapshot& file, std::uint64_t budget_bytes) {
  TAILRACE_ASSERT(file.hidden.empty());
  std::size_t written = 0;
  for (const IndexKeys& keys : data_indexes(table)) {
    if (const auto columns = key_columns(table, keys); !is_whole(fs, file, columns)) {
      write_index(fs, table, file, columns, budget_bytes);
      ++written;
    }
  }
  return written;
}

bool has_index_file(io::FileSystem& fs, const storage::FileSnapshot& file, Columns keys) {
  return fs.stat(entries_path(file.index_directory, keys)).has_value();
}

void remove_index_file(io::FileSystem& fs, const storage::FileSnapshot& file, Columns keys) {
  fs.remove(summary_path(file.index_directory, keys));
  fs.remove(entries_path(file.index_directory, keys));
}

void check_index_files(io::FileSystem& fs, const schema::Table& table,
                       const storage::FileSnapshot& file) {
  for (const IndexKeys& keys : data_indexes(table)) {
    if (const auto index = IndexFile::open(fs, file, key_columns(table, keys))) {
      index->check_bytes();
    }
  }
}

std::unique_ptr<IndexFile> IndexFile::open(io::FileSystem& fs, const storage::FileSnapshot& file,
                                           Columns keys) {
  auto index = std::make_unique<IndexFile>();
  index->path_ = entries_path(file.index_directory, keys);
  const io::Path summary = summary_path(file.index_directory, keys);
  try {
    const auto bytes = io::read_file(fs, summary, max_summary_bytes);
    if (!bytes) {
      return nullptr;
    }
    index->summary_ = storage::decode_manifest(*bytes, summary).files.at(0);
    index->reader_.emplace(fs, storage::FileSnapshot{&index->summary_, index->path_, index->path_});
  } catch (const Error& error) {
    if (!fs.stat(index->path_)) {
      return nullptr;
    }
    throw damaged_index(error, error.where().empty() ? index->path_ : io::Path(error.where()));
  }
  return index;
}

storage::MappedColumn IndexFile::read(std::size_t row_group, const schema::Column& column,
                                      storage::RowRange range) const {
  try {
    return reader_->read(row_group, {&column, 1}, range).columns.front();
  } catch (const Error& error) {
    throw damaged_index(error, path_);
  }
}

void IndexFile::check_bytes() const {
  try {
    reader_->check_bytes();
  } catch (const Error& error) {
    throw damaged_index(error, path_);
  }
}

} // namespace tailrace::index
