#include "tailrace/query/stored_rows.hpp"

#include <numeric>

#include "tailrace/schema/partition.hpp"

namespace tailrace::query {
namespace {

using binlog::ColumnView;
using storage::Bounds;
using storage::MappedColumn;

/// What is known of some rows without reading them.
struct Origin {
  const schema::Table* table;
  const PartitionValues* partition;
  const std::string* source; ///< null when there are several
  bool is_entries = false;
};

class PlacedRows : public RowSource {
public:
  explicit PlacedRows(Origin place)
      : place_(place),
        source_(place.source != nullptr ? text_value(*place.source) : MappedColumn()) {}

  std::optional<ColumnView> constant(Field field) const final {
    static constexpr std::int64_t one = 1;
    const schema::Table& table = *place_.table;
    if (is_partition_field(table, field)) {
      return place_.partition->columns[field - partition_field(table, 0)].view;
    }
    if (field == count_field(table) && !place_.is_entries) {
      return ColumnView{.rows = 1, .values = reinterpret_cast<const char*>(&one)};
    }
    return field == source_field(table) && source_.owner ? std::optional(source_.view)
                                                         : std::nullopt;
  }

  MappedColumn read(Field field, std::size_t first, std::size_t count) const final {
    const auto value = constant(field);
    return value ? repeat_value(*value, count) : read_column(column(field), first, count);
  }

  Bounds bounds(Field field) const final {
    const auto value = constant(field);
    return value ? storage::bounds_of(*value) : column_bounds(column(field));
  }

private:
  virtual MappedColumn read_column(const schema::Column& column, std::size_t first,
                                   std::size_t count) const = 0;
  virtual Bounds column_bounds(const schema::Column& column) const = 0;

  const schema::Column& column(Field field) const {
    if (field < place_.table->columns.size()) {
      return place_.table->columns[field];
    }
    const std::array others{&storage::source_column(), &storage::seq_column(),
                            &index::row_count_column(), &index::range_count_column(),
                            &index::row_set_column()};
    return *others.at(field - source_field(*place_.table));
  }

  Origin place_;
  MappedColumn source_;
};

class BlockRows final : public PlacedRows {
public:
  BlockRows(Origin place, const storage::Block& block) : PlacedRows(place), block_(&block) {}

  std::size_t rows() const override { return block_->rows(); }

private:
  std::int64_t seq(std::size_t row) const {
    return static_cast<std::int64_t>(block_->first_row() + row);
  }

  MappedColumn read_column(const schema::Column& column, std::size_t first,
                           std::size_t count) const override {
    if (column.id != storage::seq_column().id) {
      const MappedColumn whole = block_->column(column);
      return {whole.view.slice(first, count), whole.owner};
    }
    const auto numbers = std::make_shared_for_overwrite<std::int64_t[]>(count);
    std::iota(numbers.get(), numbers.get() + count, seq(first));
    return {{.rows = count, .values = reinterpret_cast<const char*>(numbers.get())}, numbers};
  }

  Bounds column_bounds(const schema::Column& column) const override {
    return column.id == storage::seq_column().id ? Bounds{seq(0), seq(rows() - 1), false}
                                                 : block_->bounds(column);
  }

  const storage::Block* block_;
};

class RowGroupRows final : public PlacedRows {
public:
  RowGroupRows(Origin place, StoredTable& table, const storage::FileSnapshot& file,
               std::size_t number)
      : PlacedRows(place), table_(&table), file_(&file), number_(number),
        rows_(file.hidden.empty() ? file.file->row_groups[number].rows
                                  : table.reader(file).read(number, {}).rows) {}

  std::size_t rows() const override { return rows_; }

private:
  MappedColumn read_column(const schema::Column& column, std::size_t first,
                           std::size_t count) const override {
    const storage::HistoryReader& reader = table_->reader(*file_);
    if (file_->hidden.empty()) {
      return reader.read(number_, {&column, 1}, {first, count}).columns[0];
    }
    // The reader's ranges count the hidden rows too.
    const MappedColumn whole = reader.read(number_, {&column, 1}).columns[0];
    return {whole.view.slice(first, count), whole.owner};
  }

  Bounds column_bounds(const schema::Column& column) const override {
    return file_->file->bounds(file_->file->row_groups[number_], column);
  }

  StoredTable* table_;
  const storage::FileSnapshot* file_;
  std::size_t number_;
  std::size_t rows_;
};

class IndexFileRows final : public PlacedRows {
public:
  IndexFileRows(Origin place, const index::IndexFile& file, std::size_t number)
      : PlacedRows(place), file_(&file), number_(number) {}

  std::size_t rows() const override { return file_->summary().row_groups[number_].rows; }

private:
  MappedColumn read_column(const schema::Column& column, std::size_t first,
                           std::size_t count) const override {
    return file_->read(number_, column, {first, count});
  }

  Bounds column_bounds(const schema::Column& column) const override {
    return file_->summary().bounds(file_->summary().row_groups[number_], column);
  }

  const index::IndexFile* file_;
  std::size_t number_;
};

} // namespace

PartitionValues partition_values(const schema::Table& table, const binlog::Partition& partition) {
  PartitionValues values{partition, {}};
  for (std::size_t i = 0; i < table.partitioning_columns.size(); ++i) {
    values.columns.push_back(
        own_column(schema::partition_value(table.partitioning_columns[i], partition.at(i))));
  }
  return values;
}

std::shared_ptr<const RowSource> block_rows(const StoredTable& table,
                                            const PartitionValues& partition,
                                            const storage::SourceSnapshot& source,
                                            const storage::Block& block, bool is_entries) {
  return std::make_shared<BlockRows>(
      Origin{&table.table(), &partition, &source.location.source, is_entries}, block);
}

std::shared_ptr<const RowSource> row_group_rows(StoredTable& table,
                                                const PartitionValues& partition,
                                                const storage::FileSnapshot& file,
                                                std::size_t row_group) {
  const auto& sources = file.file->row_groups[row_group].sources;
  const Origin place{&table.table(), &partition,
                     sources.size() == 1 ? &sources[0].source : nullptr};
  return std::make_shared<RowGroupRows>(place, table, file, row_group);
}

std::shared_ptr<const RowSource> index_file_rows(const StoredTable& table,
                                                 const PartitionValues& partition,
                                                 const index::IndexFile& file,
                                                 std::size_t row_group) {
  return std::make_shared<IndexFileRows>(Origin{&table.table(), &partition, nullptr, true}, file,
                                         row_group);
}

} // namespace tailrace::query
