#include "tailrace/daemon/ship/round.hpp"

#include <ranges>

#include "tailrace/daemon/ship/outgoing_log.hpp"
#include "tailrace/io/parallel.hpp"

namespace tailrace::ship {
namespace {

/// A log is sent only when those before it have been sent as far as they go, since logs that
/// follow no other are read in the order of their arrival.
auto unsent(const Turn& turn, const std::vector<LocalLog>& in_order) {
  const auto progress = [&turn](const LocalLog& log) -> const Progress& {
    return turn.progress.at(log.found.id);
  };
  return in_order |
         std::views::take_while([=](const LocalLog& log) { return progress(log).is_current; }) |
         std::views::filter([=](const LocalLog& log) { return !progress(log).is_complete; });
}

class Round {
public:
  Round(LocalLogs& logs, Destination& destination) : logs_(&logs), destination_(&destination) {}

  void ask_about(Turn& turn, const std::vector<LocalLog>& in_order) {
    LocationProgress before = std::exchange(turn.progress, {});
    for (const LocalLog& log : in_order) {
      Progress& progress = turn.progress[log.found.id] = std::move(before[log.found.id]);
      if (progress.is_current) {
        continue;
      }
      try {
        headers_.push_back(read_start(*logs_->open(log.found), log.found.start.offset));
      } catch (const Error& error) {
        progress.problem = error.what();
        turn.should_pause = true;
        continue;
      }
      awaited_.push_back({&turn, &log});
      header_bytes_ += headers_.back().size();
      if (headers_.size() == max_logs_asked || header_bytes_ >= batch_bytes) {
        finish_asking();
      }
    }
  }

  void finish_asking() {
    if (!headers_.empty()) {
      header_bytes_ = 0;
      take(destination_->ask(std::exchange(headers_, {})));
    }
  }

  /// The log that `send` will start with, if any. Opening syncs it. Any thread may call this.
  std::unique_ptr<OutgoingLog> open_first(const Turn& turn,
                                          const std::vector<LocalLog>& in_order) const {
    auto logs = unsent(turn, in_order);
    return logs.empty() ? nullptr : open(logs.front(), turn.progress.at(logs.front().found.id));
  }

  void send(Turn& turn, const std::vector<LocalLog>& in_order, std::uint64_t budget_bytes,
            std::size_t budget_logs, std::unique_ptr<OutgoingLog> first) {
    const std::size_t most_awaited = awaited_.size() + budget_logs;
    for (const LocalLog& log : unsent(turn, in_order)) {
      Progress& progress = turn.progress.at(log.found.id);
      if (budget_bytes == 0 || awaited_.size() == most_awaited) {
        turn.has_more = true;
        return;
      }
      const auto opened = first ? std::exchange(first, nullptr) : open(log, progress);
      OutgoingLog& outgoing = *opened;
      std::string_view frames = outgoing.next();
      const bool is_absent = progress.receipt->standing == Standing::absent;
      if (frames.empty() && (!is_absent || outgoing.header().empty())) {
        progress.is_complete = outgoing.is_complete();
      } else {
        destination_->begin(outgoing.header(), progress.receipt->mark);
        for (; !frames.empty(); frames = outgoing.next()) {
          destination_->append(frames);
          budget_bytes -= std::min(budget_bytes, frames.size());
          // A compressed log can be read only from its start, so it is not left in the middle.
          if (budget_bytes == 0 && !log.found.is_compressed) {
            turn.has_more = true;
            break;
          }
        }
        awaited_.push_back({&turn, &log, outgoing.mark(), outgoing.is_complete()});
      }
      progress.problem = outgoing.problem();
      if (outgoing.should_retry()) {
        turn.should_pause = true;
        return;
      }
    }
  }

  void finish_sending() {
    if (!awaited_.empty()) {
      take(destination_->sync());
    }
  }

private:
  struct Awaited {
    Turn* turn;
    const LocalLog* log;
    /// Where the server's copy should end. Nothing when it was only asked.
    std::optional<Mark> sent;
    bool completes = false;
  };

  std::unique_ptr<OutgoingLog> open(const LocalLog& log, const Progress& progress) const {
    return std::make_unique<OutgoingLog>(*logs_, log, *progress.receipt);
  }

  void take(const std::vector<Receipt>& receipts) {
    for (std::size_t i = 0; i < awaited_.size(); ++i) {
      const auto& [turn, log, sent, completes] = awaited_[i];
      const Receipt& receipt = receipts.at(i);
      Progress& progress = turn->progress.at(log->found.id);
      progress.is_current = receipt.standing != Standing::refused;
      if (!progress.is_current) {
        progress.problem = log->found.path.string() + " was refused: " + receipt.refusal;
        turn->should_pause = true;
        continue;
      }
      const bool is_held =
          receipt.standing == Standing::mirrored || receipt.standing == Standing::taken_in;
      if (sent) {
        const bool has_arrived = is_held && receipt.mark == *sent;
        progress.is_complete = completes && has_arrived;
        if (!has_arrived) {
          (receipt.is_final() ? turn->has_more : turn->should_pause) = true;
        }
      } else {
        progress.is_complete =
            progress.is_complete && is_held && receipt.mark == progress.receipt->mark;
        if (progress.is_complete) {
          progress.problem.clear();
        }
      }
      progress.receipt = receipt;
    }
    awaited_.clear();
  }

  LocalLogs* logs_;
  Destination* destination_;
  std::vector<std::string> headers_;
  std::size_t header_bytes_ = 0;
  std::vector<Awaited> awaited_;
};

} // namespace

void run_round(LocalLogs& logs, Destination& destination, std::span<Turn> turns,
               std::uint64_t budget_bytes) {
  TAILRACE_ASSERT(turns.size() <= max_logs_begun);
  Round round(logs, destination);
  std::vector<std::vector<LocalLog>> in_order;
  for (Turn& turn : turns) {
    round.ask_about(turn, in_order.emplace_back(logs.in_order(turn.location)));
  }
  round.finish_asking();
  std::vector<std::unique_ptr<OutgoingLog>> firsts(turns.size());
  io::for_each_sync(turns.size(),
                    [&](std::size_t i) { firsts[i] = round.open_first(turns[i], in_order[i]); });
  for (std::size_t i = 0; i < turns.size(); ++i) {
    round.send(turns[i], in_order[i], budget_bytes / turns.size(), max_logs_begun / turns.size(),
               std::move(firsts[i]));
  }
  round.finish_sending();
}

} // namespace tailrace::ship
