#include "tailrace/ingest/files/batch_encoder.hpp"

#include "tailrace/ingest/files/arrow_batch.hpp"
#include "tailrace/ingest/files/row_builder.hpp"
#include "tailrace/schema/log_description.hpp"

namespace tailrace::ingest {
namespace {

using binlog::ColumnView;
using binlog::Partition;
using binlog::Transaction;

/// Each has a log open, so a wrong partitioning column must not get far.
constexpr std::size_t max_partitions = 10'000;

/// Rows from `first` up to `end`.
struct Run {
  std::size_t first = 0;
  std::size_t end = 0;
};

using Routes = std::map<Partition, std::vector<Run>>;

Routes route_by_values(const TableRows& rows) {
  Routes routes;
  Partition partition(rows.partition_values.size());
  for (std::size_t first = 0, end = 0; first < rows.count; first = end) {
    for (std::size_t i = 0; i < partition.size(); ++i) {
      partition[i] = rows.partition_values[i].at<std::string_view>(first);
    }
    const auto is_same = [&](std::size_t row) {
      return std::ranges::equal(
          rows.partition_values, partition, {},
          [&](const ColumnView& values) { return values.at<std::string_view>(row); });
    };
    for (end = first + 1; end < rows.count && is_same(end);) {
      ++end;
    }
    routes[partition].push_back({first, end});
  }
  return routes;
}

Routes route_by_day(const ColumnView& times, const binlog::LogDescription& description) {
  const auto second = [&](std::size_t row) {
    if (times.is_null(row)) {
      throw Error("a row has no time, so it belongs to no day", description.table.text());
    }
    return binlog::floor_divide(times.at<std::int64_t>(row), nanos_per_second);
  };
  std::map<std::int64_t, std::vector<Run>> days;
  for (std::size_t first = 0, end = 0; first < times.rows; first = end) {
    const binlog::DayCalendar::Span span = description.calendar.span_of(second(first));
    for (end = first + 1;
         end < times.rows && second(end) >= span.first_second && second(end) < span.end_second;) {
      ++end;
    }
    days[span.day].push_back({first, end});
  }
  Routes routes;
  for (auto& [day, runs] : days) {
    routes.emplace(Partition{binlog::DayCalendar::day_text(day)}, std::move(runs));
  }
  return routes;
}

Routes route(const TableRows& rows, const std::optional<Partition>& partition,
             const binlog::LogDescription& description) {
  if (rows.count == 0) {
    return {};
  }
  if (partition || description.partitioning_columns == 0) {
    return {{partition.value_or(Partition()), {{0, rows.count}}}};
  }
  if (!rows.partition_values.empty()) {
    return route_by_values(rows);
  }
  if (!description.time_column) {
    throw Error("nothing says which partition the rows go to", description.table.text());
  }
  return route_by_day(rows.columns.at(*description.time_column), description);
}

BuiltRows pick(const TableRows& rows, const std::vector<Run>& runs) {
  BuiltRows picked;
  if (runs.size() == 1) {
    picked.rows.count = runs[0].end - runs[0].first;
    for (const ColumnView& column : rows.columns) {
      picked.rows.columns.push_back(column.slice(runs[0].first, picked.rows.count));
    }
    return picked;
  }
  std::vector<std::size_t> numbers;
  for (const Run& run : runs) {
    for (std::size_t row = run.first; row < run.end; ++row) {
      numbers.push_back(row);
    }
  }
  picked.rows.count = numbers.size();
  for (const ColumnView& column : rows.columns) {
    picked.buffers.emplace_back(column.type).gather(column, numbers.data(), numbers.size());
    picked.rows.columns.push_back(picked.buffers.back().view());
  }
  return picked;
}

} // namespace

/// Made with the first Arrow batch, since a zone's rules take a while to load.
struct BatchEncoder::Matching {
  ColumnMap columns;
  CellParser parser;
};

BatchEncoder::BatchEncoder(schema::Table table, binlog::LogFileOptions options,
                           binlog::TableWriter::MarkSource marks, PartitionCheck check)
    : table_(std::move(table)),
      writer_(schema::table_shaped_description(table_), std::move(options), std::move(marks)),
      check_(std::move(check)), time_zone_(table_.time_zone) {}

void BatchEncoder::set_time_zone(std::string zone) {
  time_zone_ = std::move(zone);
  matching_.reset();
}

void BatchEncoder::add(const ArrowSchema& schema, const ArrowArray& batch,
                       const std::optional<Partition>& partition, Transaction transaction) {
  if (!matching_) {
    matching_ = std::make_shared<Matching>(ColumnMap(table_, {}, ""), CellParser({}, time_zone_));
  }
  std::uint64_t first_row = 1;
  for (const auto& [added_to, rows] : rows_added_) {
    first_row += rows;
  }
  const ArrowBatch source(schema, batch, table_.name.text(), first_row);
  const ColumnMap::Match match = match_whole(matching_->columns, source);
  const RowBuilder builder(table_, matching_->columns, matching_->parser);
  add(builder.build(source, match, partition).rows, partition, transaction);
}

void BatchEncoder::add(ArrowArrayStream& stream, const std::optional<Partition>& partition) {
  const auto check = [&](int status) {
    if (status != 0) {
      const char* message = stream.get_last_error(&stream);
      throw Error(message != nullptr ? message : "the Arrow stream failed", table_.name.text());
    }
  };
  Owned<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  while (true) {
    Owned<ArrowArray> batch;
    check(stream.get_next(&stream, &batch));
    if (batch.release == nullptr) {
      return;
    }
    add(schema, batch, partition, Transaction::more);
    writer_.flush();
  }
}

void BatchEncoder::add(const TableRows& rows, const std::optional<Partition>& partition,
                       Transaction transaction) {
  const Routes routes = route(rows, partition, writer_.description());
  const auto is_new = [&](const auto& route) { return !rows_added_.contains(route.first); };
  if (rows_added_.size() + std::ranges::count_if(routes, is_new) > max_partitions) {
    throw Error("the rows go to more than 10000 partitions, the limit of one import",
                table_.name.text(), "check the partitioning column, or import in parts");
  }
  for (const auto& [target, runs] : routes) {
    if (check_) {
      check_(target);
    }
    writer_.open(target);
  }
  for (const auto& [target, runs] : routes) {
    const BuiltRows picked = pick(rows, runs);
    writer_.add(target, picked.rows.columns, picked.rows.count,
                routes.size() == 1 ? transaction : Transaction::more);
    rows_added_[target] += picked.rows.count;
  }
  if (transaction == Transaction::commit) {
    writer_.commit();
  }
}

} // namespace tailrace::ingest
