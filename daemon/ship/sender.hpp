#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <stop_token>

#include "tailrace/daemon/ship/backoff.hpp"
#include "tailrace/daemon/ship/round.hpp"
#include "tailrace/ingest/requests.hpp"

namespace tailrace::ship {

/// What one server still lacks.
struct Lag {
  std::uint64_t logs = 0;
  std::uint64_t bytes = 0;
  /// The age of the oldest frame among them.
  double seconds = 0;
};

/// Keeps one server's copy of some locations up to date, taking them in turn. It stores nothing:
/// the server says where to resume. One thread sends, and any may make the other calls.
class Sender {
public:
  static constexpr std::uint64_t default_round_bytes = std::uint64_t{256} << 20U;

  /// The logs must outlive it. `report` is told of each new problem.
  Sender(LocalLogs& logs, ingest::Report report, std::uint64_t round_bytes = default_round_bytes)
      : logs_(&logs), report_(std::move(report)), round_bytes_(round_bytes) {}

  /// The location is this server's, and may have something new.
  void wake(const binlog::Location& location);
  /// Returns when a location's turn has come, or the time is up.
  void wait_for_work(std::chrono::milliseconds timeout, const std::stop_token& stop);
  /// Runs a round, unless no turn has come. After a throw, call `doubt_everything`.
  bool send(Destination& destination);
  /// A new connection may reach a server that has lost or gained anything.
  void doubt_everything();

  /// Where the log ended, if the connected server's checkpoint holds all its rows. If the server
  /// had only its bytes, it is asked again.
  std::optional<Mark> taken_in(const binlog::Location& location, const binlog::LogId& id);
  /// Reads a frame of each location that is behind.
  Lag lag() const;
  std::vector<std::string> problems() const;
  /// Whether no location waits for a turn.
  bool is_idle() const;

private:
  using Clock = std::chrono::steady_clock;

  struct Track {
    LocationProgress progress;
    bool is_queued = false;
    bool should_ask_again = false;
    Clock::time_point paused_until;
    Backoff backoff;
  };

  void enqueue(const binlog::Location& location, Track& track);
  std::vector<Turn> take_turns();
  void store(Turn turn);

  LocalLogs* logs_;
  ingest::Report report_;
  std::uint64_t round_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  std::map<binlog::Location, Track> tracks_;
  std::deque<binlog::Location> queue_;
};

} // namespace tailrace::ship
