#include "tailrace/daemon/ship/sender.hpp"

#include "tailrace/binlog/log_reader.hpp"

namespace tailrace::ship {
namespace {

/// When the oldest frame past the position was written; nothing when no frame is whole there, as
/// after a producer's crash.
std::optional<std::int64_t> waiting_since(LocalLogs& logs, const ingest::FoundLog& log,
                                          const binlog::LogPosition& position) {
  if (log.is_compressed) {
    return log.created_nanos;
  }
  try {
    io::ByteBuffer buffer;
    const auto file = logs.open(log);
    const auto next = binlog::FrameReader(*file, log.id, position, buffer).next();
    if (const auto* frame = std::get_if<binlog::Frame>(&next)) {
      return frame->header.written_nanos;
    }
    return std::holds_alternative<binlog::Damaged>(next) ? std::optional(log.created_nanos)
                                                         : std::nullopt;
  } catch (const Error&) {
    return log.created_nanos; // the round that meets this failure reports it
  }
}

void add_lag(LocalLogs& logs, const binlog::Location& location, const LocationProgress& progress,
             Lag& lag) {
  bool is_dated = false;
  for (const LocalLog& log : logs.in_order(location)) {
    const auto known = progress.find(log.found.id);
    const bool is_known = known != progress.end() && known->second.receipt;
    const binlog::LogPosition position =
        is_known ? known->second.receipt->mark.position : log.found.start;
    const std::uint64_t end = log.end_offset.value_or(log.found.info.size);
    if (end <= position.offset || (is_known && known->second.is_complete)) {
      continue;
    }
    if (!is_dated) {
      const auto since = waiting_since(logs, log.found, position);
      if (!since) {
        continue;
      }
      is_dated = true;
      lag.seconds = std::max(
          lag.seconds,
          (static_cast<double>(binlog::system_nanos()) - static_cast<double>(*since)) / 1e9);
    }
    ++lag.logs;
    lag.bytes += end - position.offset;
  }
}

} // namespace

void Sender::wake(const binlog::Location& location) {
  const std::scoped_lock lock(mutex_);
  enqueue(location, tracks_[location]);
}

void Sender::enqueue(const binlog::Location& location, Track& track) {
  if (!std::exchange(track.is_queued, true)) {
    queue_.push_back(location);
    woken_.notify_one();
  }
}

void Sender::wait_for_work(std::chrono::milliseconds timeout, const std::stop_token& stop) {
  const Clock::time_point deadline = Clock::now() + timeout;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested() && Clock::now() < deadline) {
    Clock::time_point next = deadline;
    for (const binlog::Location& location : queue_) {
      next = std::min(next, tracks_.at(location).paused_until);
      if (next <= Clock::now()) {
        return;
      }
    }
    woken_.wait_until(lock, stop, next, [&, size = queue_.size()] { return queue_.size() > size; });
  }
}

bool Sender::send(Destination& destination) {
  std::vector<Turn> turns = take_turns();
  run_round(*logs_, destination, turns, round_bytes_);
  for (Turn& turn : turns) {
    store(std::move(turn));
  }
  return !turns.empty();
}

std::vector<Turn> Sender::take_turns() {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::vector<Turn> turns;
  for (auto next = queue_.begin(); next != queue_.end() && turns.size() < max_logs_begun;) {
    Track& track = tracks_.at(*next);
    if (track.paused_until > now) {
      ++next;
      continue;
    }
    track.is_queued = false;
    turns.push_back({*next, track.progress});
    next = queue_.erase(next);
    if (std::exchange(track.should_ask_again, false)) {
      for (auto& [id, progress] : turns.back().progress) {
        progress.is_current =
            progress.is_current && (!progress.is_complete || progress.receipt->is_final());
      }
    }
  }
  return turns;
}

void Sender::store(Turn turn) {
  const std::scoped_lock lock(mutex_);
  Track& track = tracks_.at(turn.location);
  for (const auto& [id, progress] : turn.progress) {
    if (!progress.problem.empty() && progress.problem != track.progress[id].problem) {
      report_(ingest::Severity::error, progress.problem);
    }
  }
  track.progress = std::move(turn.progress);
  if (turn.should_pause) {
    track.paused_until = Clock::now() + track.backoff.next();
  } else {
    track.backoff = {};
  }
  if (turn.should_pause || turn.has_more) {
    enqueue(turn.location, track);
  } else if (track.progress.empty() && !track.is_queued) {
    tracks_.erase(turn.location);
  }
}

void Sender::doubt_everything() {
  const std::scoped_lock lock(mutex_);
  for (auto& [location, track] : tracks_) {
    for (auto& [id, progress] : track.progress) {
      progress.is_current = false;
    }
    track.paused_until = {};
    enqueue(location, track);
  }
}

std::optional<Mark> Sender::taken_in(const binlog::Location& location, const binlog::LogId& id) {
  const std::scoped_lock lock(mutex_);
  const auto track = tracks_.find(location);
  if (track == tracks_.end() || !track->second.progress.contains(id)) {
    return std::nullopt;
  }
  const Progress& progress = track->second.progress.at(id);
  if (!progress.is_current || !progress.is_complete) {
    return std::nullopt;
  }
  if (progress.receipt->standing == Standing::taken_in) {
    return progress.receipt->mark;
  }
  track->second.should_ask_again = true;
  enqueue(location, track->second);
  return std::nullopt;
}

Lag Sender::lag() const {
  std::unique_lock lock(mutex_);
  const std::map<binlog::Location, Track> tracks = tracks_;
  lock.unlock();
  Lag lag;
  for (const auto& [location, track] : tracks) {
    add_lag(*logs_, location, track.progress, lag);
  }
  return lag;
}

std::vector<std::string> Sender::problems() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> problems;
  for (const auto& [location, track] : tracks_) {
    for (const auto& [id, progress] : track.progress) {
      if (!progress.problem.empty()) {
        problems.push_back(progress.problem);
      }
    }
  }
  return problems;
}

bool Sender::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return queue_.empty();
}

} // namespace tailrace::ship
