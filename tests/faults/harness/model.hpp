#pragma once

// What producers committed, and how much of it has been promised to survive. It knows nothing of
// logs or checkpoints. A copy is cheap enough to take at every crash point.

#include <cstdint>
#include <map>
#include <vector>

#include "tailrace/tests/faults/harness/events.hpp"

namespace tailrace::testing {

/// What a row outlives.
enum class Survives : std::uint8_t { process_crash, power_loss };

/// One location must hold, from each run of its producer in turn, that run's first transactions.
class LocationModel {
public:
  void commit(std::uint64_t run, const Sequences& rows);
  /// A `flush` or `sync` of that run has returned.
  void promise(std::uint64_t run, Survives survives);
  void lose_power();

  /// Checks the rows that a reader found, from the first that the location ever had. They become
  /// promises too. Throws a Violation.
  void observe_visible(const Sequences& rows);
  void observe_checkpoint(const Sequences& rows);
  /// Checks that the latest visible rows lack none that was promised.
  void expect_complete() const;

  const Sequences& seen() const { return seen_; }
  std::size_t checkpointed_rows() const { return checkpointed_rows_; }

private:
  struct Run {
    std::uint64_t number = 0;
    Sequences rows;
    std::vector<std::size_t> transaction_ends;
    std::size_t promised_rows = 0;
    std::size_t durable_rows = 0;
  };

  /// How many of the rows come from each run.
  std::vector<std::size_t> match(const Sequences& rows, bool complete) const;

  std::vector<Run> runs_;
  Sequences seen_;
  std::size_t checkpointed_rows_ = 0;
};

struct Model {
  std::map<binlog::Location, LocationModel> locations;
  std::map<std::string, std::int64_t> next_sequences;
  std::uint64_t runs = 0;
  /// A log's sync failed, and the power went before anybody wrote those bytes again. Its location
  /// may then stop, as for any damage, but must still hold no wrong row.
  bool may_have_damaged_logs = false;

  void lose_power();
};

} // namespace tailrace::testing
