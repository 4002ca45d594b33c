#include "tailrace/tests/faults/harness/model.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tailrace::testing {
namespace {

bool starts_with(const Sequences& rows, const Sequences& first, std::size_t count) {
  return rows.size() >= count && std::equal(first.data(), first.data() + count, rows.begin());
}

} // namespace

void LocationModel::commit(std::uint64_t run, const Sequences& rows) {
  if (runs_.empty() || runs_.back().number != run) {
    runs_.push_back({run});
  }
  Run& last = runs_.back();
  last.rows.insert(last.rows.end(), rows.begin(), rows.end());
  last.transaction_ends.push_back(last.rows.size());
}

void LocationModel::promise(std::uint64_t run, Survives survives) {
  if (runs_.empty() || runs_.back().number != run) {
    return;
  }
  runs_.back().promised_rows = runs_.back().rows.size();
  // A writer syncs the log before its own, so a stream has no gap before a row that survives.
  for (Run& each : runs_) {
    if (each.number != run || survives == Survives::power_loss) {
      each.durable_rows = each.promised_rows;
    }
  }
}

void LocationModel::lose_power() {
  for (Run& run : runs_) {
    run.promised_rows = run.durable_rows;
  }
  seen_.resize(checkpointed_rows_);
}

std::vector<std::size_t> LocationModel::match(const Sequences& rows, bool complete) const {
  std::vector<std::size_t> counts;
  auto next = rows.begin();
  for (const Run& run : runs_) {
    const auto end = std::mismatch(next, rows.end(), run.rows.begin(), run.rows.end()).first;
    const auto count = static_cast<std::size_t>(end - next);
    if (count < run.promised_rows && (complete || end != rows.end())) {
      throw Violation(fmt::format("sequence {} is lost", run.rows[count]));
    }
    if (count > 0 && !std::ranges::binary_search(run.transaction_ends, count)) {
      throw Violation(fmt::format("a transaction is cut after sequence {}", run.rows[count - 1]));
    }
    counts.push_back(count);
    next = end;
  }
  if (next != rows.end()) {
    throw Violation(fmt::format("sequence {} is repeated, out of order or uncommitted", *next));
  }
  return counts;
}

void LocationModel::observe_visible(const Sequences& rows) {
  if (!starts_with(rows, seen_, seen_.size())) {
    throw Violation(fmt::format("{} rows were seen, and the {} now there do not start with them",
                                seen_.size(), rows.size()));
  }
  const std::vector<std::size_t> counts = match(rows, false);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    runs_[i].promised_rows = std::max(runs_[i].promised_rows, counts[i]);
  }
  seen_ = rows;
}

void LocationModel::observe_checkpoint(const Sequences& rows) {
  if (rows.size() < checkpointed_rows_ || !starts_with(seen_, rows, rows.size())) {
    throw Violation(fmt::format("a checkpoint has {} rows, after one of {} and with {} visible",
                                rows.size(), checkpointed_rows_, seen_.size()));
  }
  const std::vector<std::size_t> counts = match(rows, false);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    runs_[i].durable_rows = std::max(runs_[i].durable_rows, counts[i]);
  }
  checkpointed_rows_ = rows.size();
}

void LocationModel::expect_complete() const { match(seen_, true); }

void Model::lose_power() {
  for (auto& [location, model] : locations) {
    model.lose_power();
  }
}

} // namespace tailrace::testing
