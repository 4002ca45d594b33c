#pragma once

#include "tailrace/daemon/ship/frame_cursor.hpp"
#include "tailrace/daemon/ship/local_logs.hpp"

namespace tailrace::ship {

/// The part of one local log that is durable here and that a server lacks. It never throws an
/// Error, so that trouble with a file is not taken for trouble with the connection.
class OutgoingLog {
public:
  OutgoingLog(LocalLogs& logs, const LocalLog& log, const Receipt& receipt);

  /// Empty when nothing can be sent.
  const std::string& header() const { return header_; }
  /// Frames, which last until the next call. Empty at the end.
  std::string_view next();
  /// After the frames given so far.
  const Mark& mark() const { return mark_; }
  /// Whether the log is over, and those frames were its last.
  bool is_complete() const;

  /// Empty when there is none.
  const std::string& problem() const { return problem_; }
  /// Whether the problem may pass by itself. Later logs of the location then wait for this one.
  bool should_retry() const { return should_retry_; }

private:
  void open(LocalLogs& logs, const Receipt& receipt);
  void complain(const std::string& cause, const std::string& remedy);
  void fail(const Error& error);

  LocalLog log_;
  Mark mark_;
  std::unique_ptr<io::File> file_;
  std::optional<FrameCursor> cursor_;
  std::string header_;
  std::string problem_;
  bool should_retry_ = false;
};

} // namespace tailrace::ship
