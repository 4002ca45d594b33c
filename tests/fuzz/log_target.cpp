#include "tailrace/binlog/log_damage.hpp"
#include "tailrace/tests/faults/harness/site.hpp"
#include "tailrace/tests/fuzz/targets.hpp"

namespace tailrace::testing {
namespace {

std::vector<std::string> log_seeds() {
  Site site;
  Feed feed(site.disk);
  feed.log(2).log(1, binlog::Transaction::more).sync().log(1);
  const std::string open = site.disk.contents(Site::log());
  feed.log(1, binlog::Transaction::more).close();
  const std::string closed = site.disk.contents(Site::log());
  return {open, closed, zstd_compressed(closed)};
}

/// What `log verify`, a restarting producer, the daemon, `status`, `log skip` and `rebuild` do.
bool read_log(std::string_view input) {
  Site site;
  site.put(Site::log(), std::string(input));
  if (input.size() % 2 == 1) {
    site.disk.lose_power();
  }
  const bool is_clear = site.ingest().empty();
  site.status();

  SimulatedProcess process(site.disk);
  const binlog::LogFile log = binlog::open_log(process, Site::log());
  const binlog::LogHeader& header = log.log.header;
  const binlog::LogCheck check = binlog::check_log(log);
  const std::uint64_t good_end = binlog::find_good_end(*log.file, header.id, log.log.start);
  TAILRACE_ASSERT(good_end >= log.log.start.offset && good_end <= log.file->size());
  if (header.location != events_location("feed") || header.id.is_none() ||
      !header.previous_id.is_none()) {
    return false;
  }
  if (is_clear && check.damage.empty()) {
    TAILRACE_ASSERT(site.state().end_row == check.committed_rows);
  } else {
    site.skip(Site::log());
    site.ingest();
  }
  site.rebuild();
  return is_clear;
}

} // namespace

FuzzTarget log_target() { return {"log", log_seeds, read_log}; }

} // namespace tailrace::testing
