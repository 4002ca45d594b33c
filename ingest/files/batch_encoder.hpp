#pragma once

// The one way from batches of columns to logs. It knows Arrow only by its C data interface, and
// neither it nor what it calls needs the Arrow library.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/binlog/table_writer.hpp"
#include "tailrace/ingest/files/table_rows.hpp"
#include "tailrace/schema/table.hpp"

struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

namespace tailrace::ingest {

/// Writes one source's rows to logs in the table-shaped format. Use it from one thread at a time.
///
/// A row goes to the partition given; else to the one that its partitioning columns name; else to
/// the day of its time column. Nothing reaches a file before `writer().flush()`.
class BatchEncoder {
public:
  /// Hears of each partition that a batch has rows for, before any is taken. It may throw.
  using PartitionCheck = std::function<void(const binlog::Partition&)>;

  BatchEncoder(schema::Table table, binlog::LogFileOptions options,
               binlog::TableWriter::MarkSource marks = {}, PartitionCheck check = {});

  /// Takes a record batch, which is a struct array, and does not release it. Columns are matched by
  /// name; one that the batch lacks is null, and one that the table lacks is refused. A value is
  /// converted only when nothing is lost. A refusal names the row and column, and takes none of
  /// the batch.
  void add(const ArrowSchema& schema, const ArrowArray& batch,
           const std::optional<binlog::Partition>& partition, binlog::Transaction transaction);
  /// The same for every batch of a stream, flushing as it goes. It leaves the transaction open, and
  /// does not release the stream.
  void add(ArrowArrayStream& stream, const std::optional<binlog::Partition>& partition);
  void add(const TableRows& rows, const std::optional<binlog::Partition>& partition,
           binlog::Transaction transaction);

  /// The zone of times that carry none. It starts as the table's; those that SQL gives are `UTC`.
  void set_time_zone(std::string zone);

  const schema::Table& table() const { return table_; }
  /// To commit, roll back, flush, sync and close.
  binlog::TableWriter& writer() { return writer_; }
  /// How many rows each partition was given, committed or not.
  const std::map<binlog::Partition, std::uint64_t>& rows_added() const { return rows_added_; }

private:
  struct Matching;

  schema::Table table_;
  binlog::TableWriter writer_;
  PartitionCheck check_;
  std::map<binlog::Partition, std::uint64_t> rows_added_;
  std::string time_zone_;
  std::shared_ptr<Matching> matching_;
};

} // namespace tailrace::ingest
