#pragma once

// What SQL can select from: a table, its partition index, or the result of a table function.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/index/row_set.hpp"
#include "tailrace/query/row_source.hpp"

namespace tailrace::storage {
struct SourceSnapshot;
} // namespace tailrace::storage

namespace tailrace::query {

class Snapshot;

struct Shape {
  struct Column {
    std::string name;
    binlog::Type type;
  };
  /// By Field.
  std::vector<Column> fields;
  /// What `SELECT *` gives, in order.
  std::vector<Field> shown;
  /// What can be asked for by name as well.
  std::vector<Field> hidden;
};

std::vector<binlog::Type> types_of(const Shape& shape, std::span<const Field> fields);

/// Says that the reader takes only `fields` and `count`, and adds the counts up. So rows that are
/// equal in those fields may come as one, whose `count` says how many it stands for.
struct Counting {
  std::vector<Field> fields;
  Field count = 0;
};

struct ScanRequest {
  /// The plan gives exactly the rows that pass.
  Predicate filter;
  /// The reader has no use for rows that fail it, and drops them by itself, as a join does.
  Predicate hint;
  /// False keeps indexes and bounds from being consulted.
  bool uses_indexes = true;
  /// Null unless the reader wants only these.
  std::shared_ptr<const Counting> counting;
};

/// One thread's worth of a scan. A Batch reads it.
struct ScanUnit {
  std::shared_ptr<const RowSource> source;
  /// What planning left undecided of the request.
  Predicate filter;
  Predicate hint;
  /// Unless there are none, only the rows in these ascending ranges belong to it.
  std::vector<index::PositionRange> ranges;
  std::shared_ptr<const Counting> counting;
  /// Whose rows it holds.
  std::vector<const storage::SourceSnapshot*> locations;

  /// From the first of its rows to the last.
  std::size_t rows() const {
    return ranges.empty() ? source->rows() : ranges.back().end - ranges.front().first;
  }
};

/// Valid while its snapshot is.
struct ScanPlan {
  /// In the order of the result.
  std::vector<ScanUnit> units;
  /// Distinct headings, and their text, for EXPLAIN.
  std::vector<std::pair<std::string, std::string>> notes;
  /// The most rows that the units can give.
  std::uint64_t rows() const;
  /// Over all the units.
  storage::Bounds bounds(Field field) const;
  /// How many threads are worth starting to number the rows' keys.
  std::size_t workers() const;
  /// Those of all the units, each once.
  std::vector<const storage::SourceSnapshot*> locations() const;
};

/// What is left of a predicate once the constants and bounds of some rows are known.
Predicate within_bounds(const RowSource& source, const Shape& shape, const Predicate& predicate);

/// It never changes and keeps nothing of a snapshot, as a prepared statement may hold it for days.
class Relation {
public:
  virtual ~Relation() = default;

  /// For EXPLAIN.
  virtual std::string name() const = 0;
  virtual const Shape& shape() const = 0;
  /// May be called more than once a query, so heavy work belongs in the units: see `deferred_rows`.
  virtual ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const = 0;
  /// Every value that a field has, if that is known without reading rows.
  virtual std::vector<binlog::ColumnView> known_values(Snapshot& /*snapshot*/,
                                                       Field /*field*/) const {
    return {};
  }
};

} // namespace tailrace::query
