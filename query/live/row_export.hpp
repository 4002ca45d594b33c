#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tailrace/query/arrow_rows.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/engine.hpp"

namespace tailrace::query {

/// Filters scanned rows and gives them the Arrow types that SQL would, without planning a query.
/// One thread may use it at a time.
class RowExport {
public:
  /// `condition` is SQL, or empty. Its `now()` and `today()` stay as they are at this call.
  RowExport(Session session, const Shape& shape, std::vector<Field> fields,
            const std::string& condition);
  ~RowExport();

  const std::shared_ptr<arrow::Schema>& schema() const;
  /// Passes every row that the condition passes. Make the batches with it.
  const Predicate& predicate() const;
  /// The positions of the rows that meet the condition, ascending.
  std::vector<std::uint32_t> select(Batch& batch);
  /// A copy of those rows.
  ArrowBatch convert(Batch& batch, std::span<const std::uint32_t> rows);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace tailrace::query
