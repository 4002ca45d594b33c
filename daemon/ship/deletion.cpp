#include "tailrace/daemon/ship/deletion.hpp"

#include <set>

#include "tailrace/daemon/ship/frame_cursor.hpp"

namespace tailrace::ship {
namespace {

/// What the servers said is checked against the file once more, as a mistake here is for ever.
bool is_safe_everywhere(LocalLogs& logs, const binlog::Location& location, const LocalLog& log,
                        const std::vector<Sender*>& servers) {
  std::vector<Mark> marks;
  for (Sender* server : servers) {
    if (const auto mark = server->taken_in(location, log.found.id)) {
      marks.push_back(*mark);
    }
  }
  if (marks.empty() || marks.size() < servers.size()) {
    return false;
  }
  const auto file = logs.open(log.found);
  return std::ranges::all_of(marks, [&](const Mark& mark) {
    return reaches(*file, log.found.id, mark) &&
           mark.position.offset >= (log.end_offset ? *log.end_offset : file->size());
  });
}

} // namespace

std::vector<ingest::FoundLog> deletable_logs(LocalLogs& logs, const binlog::Location& location,
                                             const std::vector<Sender*>& servers,
                                             std::int64_t written_before_nanos) {
  const std::vector<LocalLog> in_order = logs.in_order(location);
  std::set<binlog::LogId> staying;
  for (const LocalLog& log : in_order) {
    staying.insert(log.found.id);
  }
  // A log whose header cannot be read may be the one before any other.
  const bool is_chain_known = logs.catalog().logs_of(location)->unreadable.empty();
  std::vector<ingest::FoundLog> deletable;
  for (const LocalLog& log : in_order) {
    const std::chrono::nanoseconds grace = log.end_offset ? std::chrono::days(0) : last_log_grace;
    if (is_chain_known && log.found.info.modified_nanos <= written_before_nanos - grace.count() &&
        !staying.contains(log.found.previous_id) &&
        is_safe_everywhere(logs, location, log, servers)) {
      staying.erase(log.found.id);
      deletable.push_back(log.found);
    }
  }
  return deletable;
}

} // namespace tailrace::ship
