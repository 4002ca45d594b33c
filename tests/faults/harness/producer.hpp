#pragma once

#include <memory>

#include "tailrace/tests/faults/harness/model.hpp"
#include "tailrace/tests/support/simulated_disk.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {

/// One run of a producing process. It writes through the logger or the batch writer, as the seed
/// has it, and tells the model what it was promised. A call that fails may be made again.
class Producer {
public:
  class Writer;

  Producer(const SimulatedDisk& disk, Model& model, std::string source, std::uint64_t seed);
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  /// Dies without closing its logs.
  ~Producer();

  SimulatedProcess& process() { return process_; }
  /// Logs, commits, rolls back, flushes, syncs or closes.
  void random_step(std::size_t max_batch_rows);
  /// Syncs all that it has committed.
  void sync();
  /// Logs and syncs one row.
  void write_durably(std::int64_t day);

private:
  Writer& writer();
  void log(std::size_t rows, binlog::Transaction transaction);
  void commit();
  void promise(Survives survives);

  SimulatedProcess process_;
  Model* model_;
  std::string source_;
  Random random_;
  std::uint64_t run_;
  std::int64_t day_ = 0;
  std::vector<Event> uncommitted_;
  std::unique_ptr<Writer> writer_;
};

} // namespace tailrace::testing
