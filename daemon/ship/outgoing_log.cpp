#include "tailrace/daemon/ship/outgoing_log.hpp"

#include <fmt/format.h>

namespace tailrace::ship {

OutgoingLog::OutgoingLog(LocalLogs& logs, const LocalLog& log, const Receipt& receipt)
    : log_(log), mark_(receipt.mark) {
  try {
    open(logs, receipt);
  } catch (const Error& error) {
    fail(error);
  }
}

void OutgoingLog::open(LocalLogs& logs, const Receipt& receipt) {
  const std::string keep = "copy this file away if its rows are wanted, and then delete it";
  if (receipt.standing == Standing::given_up) {
    return complain("the server gave up some of this log with `log skip`", keep);
  }
  file_ = logs.open(log_.found);
  std::string header = read_start(*file_, log_.found.start.offset);
  if (!reaches(*file_, log_.found.id, mark_)) {
    return complain("the server has other or more bytes of this log, as when a running host was "
                    "cloned or a backup restored",
                    keep);
  }
  if (receipt.is_final()) {
    if (mark_.position.offset < (log_.end_offset ? *log_.end_offset : file_->size())) {
      return complain("the server has ended this log here, and takes no more of it", keep);
    }
    mark_.is_closed = true;
    return;
  }
  const std::uint64_t durable = logs.make_durable(log_, *file_);
  cursor_.emplace(*file_, log_.found.id, mark_,
                  std::min(durable, log_.end_offset.value_or(durable)));
  header_ = std::move(header);
}

std::string_view OutgoingLog::next() {
  if (!cursor_) {
    return {};
  }
  try {
    const std::string_view frames = cursor_->next();
    mark_ = cursor_->mark();
    if (frames.empty() && cursor_->damage()) {
      complain(*cursor_->damage(),
               "restore the log from a copy or, if a power loss tore it, start its producer again");
    } else if (frames.empty() && log_.end_offset && !is_complete()) {
      complain(fmt::format("the next log says that this one reaches offset {}", *log_.end_offset),
               "restore the log from a copy");
    }
    return frames;
  } catch (const Error& error) {
    fail(error);
    return {};
  }
}

bool OutgoingLog::is_complete() const {
  return problem_.empty() &&
         (mark_.is_closed || (log_.end_offset && mark_.position.offset >= *log_.end_offset));
}

void OutgoingLog::complain(const std::string& cause, const std::string& remedy) {
  problem_ = fmt::format("{} at offset {}: {}; {}", log_.found.path.string(), mark_.position.offset,
                         cause, remedy);
}

void OutgoingLog::fail(const Error& error) {
  cursor_.reset();
  problem_ = error.what();
  should_retry_ = true;
}

} // namespace tailrace::ship
