#pragma once

#include <deque>
#include <optional>

#include "tailrace/ingest/files/column_map.hpp"
#include "tailrace/ingest/files/source_batch.hpp"
#include "tailrace/ingest/files/table_rows.hpp"

namespace tailrace::ingest {

/// The rows point into the buffers, and into the batch that they were built from.
struct BuiltRows {
  TableRows rows;
  std::deque<binlog::ColumnBuffer> buffers;
};

/// Refuses a batch that has a column which fills none of the table's.
ColumnMap::Match match_whole(const ColumnMap& columns, const SourceBatch& batch);

/// Gives a batch the columns and types of a table, and checks that every row has a partition and
/// fits a log. Any thread may call it. The table and the map must outlive it.
class RowBuilder {
public:
  RowBuilder(const schema::Table& table, const ColumnMap& columns, CellParser parser);

  /// Throws an Error that names the first bad row and its column.
  BuiltRows build(const SourceBatch& batch, const ColumnMap::Match& match,
                  const std::optional<binlog::Partition>& partition) const;

private:
  class Build;

  const schema::Table* table_;
  const ColumnMap* columns_;
  CellParser parser_;
};

} // namespace tailrace::ingest
