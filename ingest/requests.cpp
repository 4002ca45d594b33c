#include "tailrace/ingest/requests.hpp"

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/ingest/request_box.hpp"

namespace tailrace::ingest {
namespace {

Scope scope_of(const binlog::Location& location) {
  return {location.table, location.partition, location.source};
}

} // namespace

std::string Obstacle::text() const {
  return location.text() + (is_stuck ? " is stuck: " : " is waiting: ") + cause +
         (remedy.empty() ? "" : "; " + remedy);
}

CatchUpReport catch_up(const io::Root& root, const Scope& scope) {
  return catch_up_aloud(root, scope, {});
}

CatchUpReport catch_up_aloud(const io::Root& root, const Scope& scope, const Report& report) {
  return submit(root, {.kind = Request::Kind::catch_up, .scope = scope}, report).catch_up;
}

void drop_rows(const io::Root& root, const binlog::Location& location, std::uint64_t end_row) {
  submit(root, {.kind = Request::Kind::drop_rows, .scope = scope_of(location), .end_row = end_row});
}

std::pair<SkipReport, CatchUpReport> skip_damage(const io::Root& root, const io::Path& log,
                                                 bool dry_run) {
  const binlog::Location location = binlog::open_log(root.fs(), log).log.header.location;
  Reply reply = submit(
      root,
      {.kind = Request::Kind::skip, .scope = scope_of(location), .log = log, .dry_run = dry_run});
  if (reply.skip.given_up.empty()) {
    throw Error("the log is not under " + root.logs().string(), log, "name its root with --root");
  }
  return {std::move(reply.skip), std::move(reply.catch_up)};
}

std::pair<std::vector<RebuildReport>, CatchUpReport> rebuild(const io::Root& root,
                                                             const Scope& scope, bool dry_run) {
  Reply reply = submit(root, {.kind = Request::Kind::rebuild, .scope = scope, .dry_run = dry_run});
  return {std::move(reply.rebuilt), std::move(reply.catch_up)};
}

} // namespace tailrace::ingest
