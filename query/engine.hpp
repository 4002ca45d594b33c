#pragma once

// SQL over a root. DuckDB runs it, behind the files in sql/.

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "tailrace/io/root.hpp"

struct ArrowArrayStream;

namespace tailrace::query {

struct ScanStatistics {
  /// Those of the tables that the statement names.
  std::uint64_t locations_total = 0;
  std::uint64_t locations_read = 0;
  /// The rows of the blocks and row ranges that were opened, whether or not they passed.
  std::uint64_t rows_scanned = 0;
};

enum class Format : std::uint8_t { table, csv, json, parquet, arrow };

/// One parsed statement.
class Statement {
public:
  struct State;
  explicit Statement(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State& state() const { return *state_; }

private:
  std::shared_ptr<const State> state_;
};

/// A running statement, which holds its snapshot. Its rows are computed as they are taken, which
/// can be done once, and only until its session starts another statement.
class Result {
public:
  struct State;
  explicit Result(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() { return *state_; }

  /// False for a statement, such as SET, that has no table to show.
  bool has_rows() const;
  /// Throws an Error when the statement fails on the way.
  void write(Format format, std::FILE* output);
  /// Hands the rows to an Arrow C stream, which the caller releases.
  void export_stream(ArrowArrayStream& stream);
  /// Of what has been read so far. Finding the total opens every partition of the tables.
  ScanStatistics statistics() const;

private:
  std::shared_ptr<State> state_;
};

struct SessionOptions {
  /// False leaves partition indexes, data indexes and bounds unused. The rows are the same.
  bool uses_indexes = true;
};

/// A connection, with its own temporary tables. Each statement sees one snapshot, taken when it
/// runs; so do all between BEGIN and COMMIT. One thread may use it at a time, `interrupt` aside.
class Session {
public:
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() { return *state_; }

  /// Throws an Error for bad syntax.
  std::vector<Statement> parse(const std::string& sql);
  Result execute(const Statement& statement);
  /// Runs each statement, and returns the result of the last.
  Result execute(const std::string& sql);
  /// Makes the running statement fail soon. Any thread may call it.
  void interrupt();

private:
  std::shared_ptr<State> state_;
};

struct EngineOptions {
  /// 0 means one for each core.
  std::size_t threads = 0;
  /// For all sessions together, mapped files aside; larger work spills into the root. 0 means 80%
  /// of the machine's memory.
  std::uint64_t memory_limit_bytes = 0;
};

/// Lives as long as its owner likes, and notices deploys by itself. Any thread may call it.
class Engine {
public:
  explicit Engine(const io::Root& root, const EngineOptions& options = {});

  Session connect(const SessionOptions& options = {}) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace tailrace::query
