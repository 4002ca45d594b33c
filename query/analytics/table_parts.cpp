#include "tailrace/query/analytics/table_parts.hpp"

#include "tailrace/io/parallel.hpp"
#include "tailrace/query/table_relation.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::query {
namespace {

/// A place in row order is a location's rank and then `_seq`, in 63 bits.
constexpr unsigned seq_bits = 42;
constexpr std::uint64_t max_ranked_locations = std::uint64_t{1} << (63 - seq_bits);

class ComputedRows final : public RowSource {
public:
  ComputedRows(std::size_t rows, std::function<storage::MappedColumn(Field)> make)
      : rows_(rows), make_(std::move(make)) {}

  std::size_t rows() const override { return rows_; }
  storage::MappedColumn read(Field field, std::size_t first, std::size_t count) const override {
    const storage::MappedColumn whole = make_(field);
    return {whole.view.slice(first, count), whole.owner};
  }

private:
  std::size_t rows_;
  std::function<storage::MappedColumn(Field)> make_;
};

} // namespace

TableInput table_input(Snapshot& snapshot, const Arguments& arguments, std::size_t position,
                       const std::string& filter_name) {
  TableInput input{base_table(snapshot, arguments.at<std::string>(position))};
  const auto* partitions = arguments.find<std::vector<std::string>>("partitions");
  // A table without partitions, such as one of reference data, is joined whole to any.
  if (partitions != nullptr && !input.table->partitioning_columns.empty()) {
    input.partitions.emplace();
    for (const std::string& text : *partitions) {
      input.partitions->push_back(schema::parse_partition(*input.table, text));
    }
  }
  if (const auto* condition = arguments.find<std::string>(filter_name)) {
    input.filter = arguments.compile_filter(table_shape(*input.table), *condition);
  }
  return input;
}

TableParts::TableParts(Snapshot& snapshot, const TableInput& input)
    : table_(&snapshot.open(input.table)), input_(input), allowance_(snapshot.allowance()) {}

std::vector<const PartitionValues*> TableParts::partitions(const Predicate& predicate) const {
  std::vector<const PartitionValues*> found = table_->partitions(predicate);
  std::erase_if(found, [&](const PartitionValues* values) {
    return input_.partitions && !std::ranges::contains(*input_.partitions, values->partition);
  });
  return found;
}

void TableParts::add(const PartitionValues& partition, ScanPlan plan) {
  const auto ranks = std::make_shared<SourceRanks>();
  for (const storage::SourceSnapshot& source : table_->open(partition).sources) {
    if (++locations_ == max_ranked_locations || source.end_row >> seq_bits != 0) {
      throw Error("the limit is two million locations, of four trillion rows each",
                  table_->table().name.text(), "name fewer partitions");
    }
    ranks->emplace(source.location.source, locations_ << seq_bits);
  }
  plan_.units.append_range(plan.units);
  ranks_.resize(plan_.units.size(), ranks);
  for (auto& note : plan.notes) {
    if (!std::ranges::contains(plan_.notes, note.first,
                               &std::pair<std::string, std::string>::first)) {
      plan_.notes.push_back(std::move(note));
    }
  }
}

void TableParts::add_all(ScanRequest request) {
  request.filter = Predicate::all_of({request.filter, input_.filter.predicate});
  for (const PartitionValues* partition : partitions(request.filter)) {
    add(*partition, plan_partition(*table_, *partition, request));
  }
}

TableParts::Opened TableParts::open(std::size_t part) const {
  allowance_.check_stop();
  Opened opened{Batch(plan_.units[part]), {}};
  opened.rows =
      input_.filter.select ? input_.filter.select(opened.batch) : opened.batch.passing_rows();
  return opened;
}

std::vector<std::uint32_t> TableParts::Opened::rows_in_part() && {
  for (const auto first = static_cast<std::uint32_t>(batch.first()); std::uint32_t& row : rows) {
    row += first;
  }
  return std::move(rows);
}

std::vector<std::uint64_t> TableParts::orders(std::size_t part, Batch& batch) const {
  const Field source = source_field(table_->table());
  const binlog::ColumnView seqs = batch.column(seq_field(table_->table()));
  std::vector<std::uint64_t> orders(batch.rows());
  // A row group's dictionary may name sources that it no longer holds.
  const auto rank_of = [&](std::string_view name) {
    const auto found = ranks_[part]->find(name);
    return found != ranks_[part]->end() ? found->second : 0;
  };
  if (const auto only = batch.constant(source)) {
    std::ranges::fill(orders, rank_of(only->at<std::string_view>(0)));
  } else {
    const binlog::ColumnView sources = batch.column(source);
    std::vector<std::uint64_t> by_code(sources.dictionary_size);
    for (std::size_t code = 0; code < by_code.size(); ++code) {
      by_code[code] = rank_of(sources.entry(code));
    }
    for (std::size_t row = 0; row < orders.size(); ++row) {
      orders[row] =
          sources.codes != nullptr ? by_code[sources.code(row)] : rank_of(sources.entry(row));
    }
  }
  for (std::size_t row = 0, rows = orders.size(); row < rows; ++row) {
    orders[row] |= seqs.at<std::uint64_t>(row);
  }
  return orders;
}

void TableParts::for_each(const std::function<void(std::size_t, std::size_t)>& work) const {
  io::run_in_parallel(workers(), size(), work);
}

void TableParts::charge(std::uint64_t bytes) const {
  if (bytes > 0) {
    std::shared_ptr<void> reservation = allowance_.reserve(bytes);
    const std::scoped_lock lock(mutex_);
    reservations_.push_back(std::move(reservation));
  }
}

void TableParts::charge_keys(std::span<const binlog::ColumnView> keys, std::size_t known,
                             std::uint64_t more_bytes) const {
  // Each value is kept twice, and has a place in two hash tables.
  constexpr std::uint64_t table_bytes = 48;
  const std::size_t added = keys.front().rows - known;
  std::uint64_t bytes = added * more_bytes;
  for (const binlog::ColumnView& key : keys) {
    bytes += (2 * size_bytes_of(key.slice(known, added))) + (added * table_bytes);
  }
  charge(bytes);
}

storage::MappedColumn TableParts::gather(Field field, std::span<const index::RowRef> rows) const {
  std::vector<binlog::ColumnView> columns(size());
  for (const index::RowRef ref : rows) {
    if (ref.is_none() || columns[ref.part].rows != 0) {
      continue;
    }
    std::unique_lock listing(mutex_);
    KeptColumn& kept = kept_[{field, ref.part}];
    listing.unlock();
    const std::scoped_lock reading(kept.mutex);
    if (const RowSource& source = *plan_.units[ref.part].source; !kept.column) {
      allowance_.check_stop();
      kept.column = source.read(field, 0, source.rows());
      charge(kept.column->owner ? size_bytes_of(kept.column->view) : 0);
    }
    columns[ref.part] = kept.column->view;
  }
  return own_column(index::gather_rows(table_->shape().fields[field].type, columns, rows));
}

std::shared_ptr<const RowSource> computed_rows(std::size_t rows,
                                               std::function<storage::MappedColumn(Field)> make) {
  return std::make_shared<ComputedRows>(rows, std::move(make));
}

} // namespace tailrace::query
