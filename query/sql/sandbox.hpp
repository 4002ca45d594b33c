#pragma once

// SQL for those who may read the tables and do nothing else to this host.

#include <cstdint>
#include <memory>
#include <string>

#include "tailrace/query/arrow_rows.hpp"
#include "tailrace/query/engine.hpp"

namespace tailrace::query {

class ReadPins;

/// An Engine in which every table function but a listed few, and every scalar function that acts
/// outside its query, fails to bind. That holds however it is reached: by name, or through a macro,
/// a view or a file name in FROM. Any thread may call it.
class Sandbox {
public:
  /// `spill_bytes` bounds what all its queries may write into the root when memory runs out.
  Sandbox(const io::Root& root, const EngineOptions& options, std::uint64_t spill_bytes);

  /// Sessions that share `pins` can commit what each other read.
  Session connect(std::shared_ptr<ReadPins> pins = nullptr) const;
  /// DuckDB has given this instance up after a fatal error, and every statement would fail.
  bool is_broken() const;

private:
  Engine engine_;
};

struct StatementShape {
  /// Without fields for a commit.
  std::shared_ptr<arrow::Schema> result;
  /// One whose type the statement leaves open is text.
  std::shared_ptr<arrow::Schema> parameters;
};

/// One SELECT, EXPLAIN of a SELECT, or INCREMENTAL_TABLE_COMMIT, in a Sandbox's session.
class AdmittedStatement {
public:
  /// Throws an Error for any other text, of which nothing has been run.
  AdmittedStatement(Session session, const std::string& sql);

  bool is_commit() const;
  /// Runs nothing. `values` is null, or one row with a column for each parameter; they are matched
  /// by name if all can be, and otherwise in order.
  StatementShape describe(const ArrowBatch& values);
  /// The rows can be taken until the session starts another statement.
  ArrowRows execute(const ArrowBatch& values);

private:
  Session session_;
  Statement statement_;
};

} // namespace tailrace::query
