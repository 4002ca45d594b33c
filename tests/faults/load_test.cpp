#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <future>

#include "tailrace/binlog/logger.hpp"
#include "tailrace/codegen/deploy.hpp"
#include "tailrace/ingest/scheduler.hpp"
#include "tailrace/ingest/service.hpp"
#include "tailrace/tests/faults/harness/site.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace tailrace::testing {
namespace {

constexpr const char* events_schema = R"xml(
<Table namespace="Test" name="Events">
  <Column name="Time" dataType="DateTime"/>
  <Column name="Writer" dataType="String"/>
  <Column name="Sequence" dataType="long"/>
  <Column name="Key" dataType="String"/>
  <Column name="Text" dataType="String"/>
  <Column name="Date" dataType="String" columnType="Partitioning"/>
  <ImportState importStateType="ImportStatePartitionIndex" stateUpdateCall="newRow(Key)"/>
</Table>)xml";

struct ThreadedLogger : Logger<ThreadSafe> {
  explicit ThreadedLogger(const LoggerOptions& options) : Logger(events_description(), options) {}

  void log(const Event& event) {
    const auto key = event.key();
    log_row(event.time_nanos(), std::string_view(event.source), event.sequence,
            std::optional<std::string_view>(key), std::string_view(event.text()));
  }
};

} // namespace

TEST_CASE_METHOD(Site, "thousands of logs in one location are read with a few descriptors") {
  SimulatedProcess producer(disk);
  binlog::TableWriter writer(
      events_description(),
      {.directory = logs(), .source = "feed", .roll_bytes = 1, .file_system = &producer});
  for (int i = 0; i < 2000; ++i) {
    add_events(writer, {{"feed", i}}, binlog::Transaction::commit);
    writer.flush();
  }
  Daemon daemon(disk);
  daemon.process().limit_descriptors(5);
  CHECK(daemon.catch_up().empty());
  CHECK(rows() == count_from(0, 2000));
}

TEST_CASE_METHOD(Site, "a new producer's row shows without waiting for another's backlog") {
  Feed backlog(disk);
  std::uint64_t logs = 0;
  std::uint64_t backlog_rows = 0;
  for (std::uint64_t bytes = 0; bytes < 5 * ingest::turn_budget_bytes / 2; backlog_rows += 20'000) {
    backlog.log(20'000).close();
    bytes += disk.contents(log(++logs)).size();
  }
  SECTION("plain") {}
  SECTION("compressed") {
    for (; logs > 0; --logs) {
      put(log(logs).string() + ".zst", zstd_compressed(take(log(logs))));
    }
  }
  Daemon daemon(disk);
  std::uint64_t taken = 0;
  std::optional<std::uint64_t> taken_before_the_row;
  std::optional<ingest::Scheduler> scheduler;
  const auto on_rows = [&](const binlog::Location& location, std::uint64_t count) {
    if (location.source == "new") {
      taken_before_the_row = taken;
    } else if (std::exchange(taken, taken + count) == 0) {
      Feed(disk, "new").log(1);
      scheduler->wake(daemon.ingester().scan().locations);
    }
  };
  scheduler.emplace(daemon.ingester(), ingest::SchedulerOptions{.threads = 1, .on_rows = on_rows});
  scheduler->catch_up({});
  scheduler->stop();
  CHECK(taken == backlog_rows);
  CHECK(taken_before_the_row.value() < backlog_rows * 2 / 3);
}

TEST_CASE_METHOD(Site, "a backlog goes on in a new file when the last is handed over to the disk") {
  Feed feed(disk);
  Daemon daemon(disk);
  for (const bool ends_segment : {false, true, false, false}) {
    feed.log(40'000);
    CHECK(daemon.catch_up().empty());
    if (ends_segment) {
      CHECK(state().segments.size() == 1);
      daemon.ingester().known_locations().front()->end_segment();
      daemon.ingester().known_locations().front()->start_writeback();
    }
  }
  CHECK(state().segments.size() == 2);
  CHECK(rows() == count_from(0, 160'000));
}

TEST_CASE_METHOD(Site, "past 32 files, a backlog's last file grows and is not handed over") {
  Feed feed(disk);
  Daemon daemon(disk);
  const auto add_and_hand_over = [&] {
    feed.log(20'000);
    daemon.take_turn(events_location("feed"));
    std::vector<io::Path> opened;
    ingest::LocationIngester& location = *daemon.ingester().known_locations().front();
    location.end_segment();
    daemon.process().before_each([&](Operation, const io::Path& path) { opened.push_back(path); });
    location.start_writeback();
    daemon.process().before_each({});
    return opened.size();
  };
  for (int file = 1; file < 32; ++file) {
    REQUIRE(add_and_hand_over() == 1);
  }
  CHECK(add_and_hand_over() == 0);
  CHECK(add_and_hand_over() == 0);
  CHECK(state().segments.size() == 32);
}

// On the real disk, since the simulated one's mutex would hide races from ThreadSanitizer.
TEST_CASE("loggers, the service, requests and queries share a root across threads") {
  constexpr std::int64_t rows_each = 6000;
  constexpr std::int64_t transaction_rows = 3;
  const std::vector<std::string> sources{"a", "b", "c"};
  const TemporaryRoot root;
  codegen::deploy_text(root, events_schema);
  const std::chrono::milliseconds often(5);
  ingest::Service service(
      root, {.scheduler = {.threads = 3, .checkpoint_interval = often}, .rescan_interval = often});
  std::atomic<int> rounds = 0;
  const auto produce = [&](const std::string& source) {
    LoggerOptions options;
    options.directory = root.logs();
    options.source = source;
    options.roll_bytes = 200'000;
    options.buffer_bytes = 64 << 10;
    ThreadedLogger logger(options);
    for (std::int64_t row = 0; row < rows_each;) {
      for (int round = rounds; row > round * 500; round = rounds) {
        rounds.wait(round);
      }
      auto transaction = logger.transaction();
      for (std::int64_t i = 0; i < transaction_rows; ++i) {
        logger.log({source, row++});
      }
      transaction.commit();
    }
  };
  std::vector<std::future<void>> producers;
  producers.reserve(sources.size());
  for (const std::string& source : sources) {
    producers.push_back(std::async(std::launch::async, produce, source));
  }
  // So that a failed check does not leave the producers waiting.
  const std::shared_ptr<void> releases(nullptr, [&](void*) {
    rounds = rows_each;
    rounds.notify_all();
  });
  std::map<std::string, std::size_t> seen;
  const auto query = [&](const std::string& source) {
    const io::ReaderLease lease(root);
    const binlog::Location location = events_location(source);
    const Sequences rows = read_events(root, location, storage::read_visible_state(root, location));
    REQUIRE(rows == count_from(0, rows.size()));
    REQUIRE(rows.size() % transaction_rows == 0);
    REQUIRE(rows.size() >= std::exchange(seen[source], rows.size()));
  };
  while (rounds++ * 500 <= rows_each) {
    rounds.notify_all();
    std::ranges::for_each(sources, query);
    CHECK(service.catch_up({}).obstacles.empty());
    CHECK(ingest::rebuild(root, {.source = "a"}, false).second.obstacles.empty());
  }
  std::ranges::for_each(producers, &std::future<void>::get);
  CHECK(ingest::catch_up(root, {}).obstacles.empty());
  CHECK(service.stop().empty());
  for (const std::string& source : sources) {
    query(source);
    CHECK(seen[source] == rows_each);
  }
}

} // namespace tailrace::testing
