#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/tests/faults/harness/site.hpp"

namespace tailrace::testing {
namespace {

using binlog::Transaction;
using Catch::Matchers::ContainsSubstring;

Fault failing_sync(std::string_view path_part) {
  return {.only = [=](Operation operation, const io::Path& path) {
    return operation == Operation::sync && path.native().contains(path_part);
  }};
}

/// Either all rows are there, or a message names the file and a rebuild brings them back.
void expect_rows_or_refusal(const Site& site, const io::Path& file, std::size_t count) {
  std::string refusal = site.ingest();
  try {
    const Sequences rows = site.rows();
    REQUIRE(rows == count_from(0, refusal.empty() ? count : rows.size()));
  } catch (const Error& error) {
    refusal += error.what();
  }
  if (!refusal.empty()) {
    CHECK_THAT(refusal, ContainsSubstring(file.string()) && ContainsSubstring("tailrace rebuild"));
    site.rebuild();
    CHECK(site.ingest().empty());
    CHECK(site.rows() == count_from(0, count));
  }
  CHECK(site.status().is_healthy());
  CHECK(site.rows("other") == count_from(0, 2));
}

} // namespace

TEST_CASE_METHOD(Site, "a zeroed, cut, flipped or deleted stored file never gives a row twice") {
  Feed(disk, "other").log(2).close();
  Feed(disk).log(10).close().log(10).sync();
  REQUIRE(ingest().empty());
  Feed(disk, "feed", 20).log(5).close();
  disk.sync_everything();
  REQUIRE(stored("feed").size() >= 5);
  for (const io::Path& file : stored("feed")) {
    const std::string bytes = disk.contents(file);
    std::string flipped = bytes;
    flipped[bytes.size() / 4] ^= 1;
    for (const std::optional<std::string>& damaged : std::vector<std::optional<std::string>>{
             std::string(bytes.size(), '\0'), "", bytes.substr(0, 1),
             bytes.substr(0, bytes.size() - 1), flipped, std::nullopt}) {
      for (const bool reboots : {false, true}) {
        CAPTURE(file, damaged.value_or("deleted").size(), reboots);
        Site site = copy();
        damaged ? site.put(file, *damaged) : site.remove(file);
        if (reboots) {
          site.disk.lose_power();
        }
        expect_rows_or_refusal(site, file, 25);
      }
    }
  }
}

TEST_CASE_METHOD(Site, "a lost checkpoint is noticed although a crash lost the ledger's copy") {
  Feed(disk).log(5).close();
  REQUIRE(ingest().empty());
  disk.lose_power(PowerLoss::dropped);
  REQUIRE(stored("feed", "ledger").empty());
  REQUIRE(ingest().empty());
  disk.sync_everything();
  disk.lose_power();
  remove(log());
  remove(stored("feed", "checkpoint").at(0));
  Feed(disk, "feed", 5).log(1);
  CHECK_THAT(ingest(), ContainsSubstring("the checkpoint is missing"));
  CHECK_THROWS_WITH(rebuild(), ContainsSubstring("nothing was changed"));
}

TEST_CASE_METHOD(Site, "a flipped byte of a stored block is found, or changes no value") {
  Feed(disk).log(3).close();
  REQUIRE(ingest().empty());
  std::size_t found = 0;
  for (const io::Path& file : stored("feed", ".blocks")) {
    for (std::uint64_t offset = 0; offset < disk.contents(file).size(); ++offset) {
      Site site = copy();
      site.flip(file, offset, offset % 8);
      try {
        const Sequences read = site.rows();
        REQUIRE(read == count_from(0, 3)); // it lies in padding
      } catch (const Error& error) {
        REQUIRE(error.where().starts_with(file.string()));
        ++found;
      }
    }
  }
  CHECK(found > 400);
}

TEST_CASE_METHOD(Site, "a failed sync also counts against blocks written ahead of its checkpoint") {
  Feed feed(disk);
  Daemon daemon(disk);
  feed.log(3).log(3, Transaction::more);
  daemon.take_turn(events_location("feed"));
  daemon.process().inject(failing_sync(".blocks"));
  CHECK_THAT(daemon.catch_up().at(0).cause, ContainsSubstring("cannot sync"));
  CHECK(daemon.catch_up().empty());
  feed.log(1);
  CHECK(daemon.catch_up().empty());
  disk.lose_power();
  CHECK(rows() == count_from(0, 7));
}

TEST_CASE_METHOD(Site, "blocks that the cache drops after a failed sync are read from the logs") {
  Feed(disk).log(5).close();
  Daemon daemon(disk);
  daemon.process().inject(failing_sync(".blocks"));
  CHECK(daemon.catch_up().size() == 1);
  disk.drop_caches();
  CHECK_THAT(daemon.catch_up().at(0).remedy, ContainsSubstring("read from the logs again"));
  CHECK(daemon.catch_up().empty());
  disk.lose_power();
  CHECK(rows() == count_from(0, 5));
}

TEST_CASE_METHOD(Site,
                 "a failed sync of a dead producer's log is not retried as if it had worked") {
  Feed(disk).log(5);
  SECTION("by the daemon") {
    Daemon daemon(disk);
    daemon.process().inject(failing_sync("/logs/"));
    CHECK(daemon.catch_up().size() == 1);
    CHECK(daemon.catch_up().empty());
  }
  SECTION("by the next producer") {
    Feed next(disk, "feed", 5);
    next.process().inject(failing_sync("/logs/Test"));
    CHECK_THROWS_WITH(next.log(1, Transaction::more), ContainsSubstring("cannot sync"));
    next.sync();
  }
  disk.lose_power(PowerLoss::dropped);
  CHECK(ingest().empty());
  rebuild();
  CHECK(rows() == count_from(0, 5));
}

TEST_CASE_METHOD(Site, "a checkpoint syncs a log that has moved or that the last scan missed") {
  Feed(disk).log(5);
  Daemon daemon(disk);
  daemon.take_turn(events_location("feed"));
  SECTION("moved") { SimulatedProcess(disk).rename(log(), logs() / "moved"); }
  SECTION("missed") {
    daemon.process().inject({.kind = FaultKind::io_error, .lasting = true});
    daemon.ingester().scan();
    daemon.process().clear_fault();
  }
  daemon.ingester().location(events_location("feed")).checkpoint();
  disk.lose_power(PowerLoss::dropped);
  CHECK(ingest().empty());
  rebuild();
  CHECK(rows() == count_from(0, 5));
}

TEST_CASE_METHOD(Site, "a producer is told for good when the cache drops its unsynced rows") {
  Feed feed(disk);
  feed.log(5).process().inject({.nth = 1, .lasting = true, .only = [](Operation operation, auto&) {
                                  return changes_disk(operation);
                                }});
  CHECK_THROWS_WITH(feed.sync(), ContainsSubstring("Input/output error"));
  disk.drop_caches();
  feed.process().clear_fault();
  CHECK_THROWS_WITH(feed.sync(), ContainsSubstring("a failed sync lost the rows"));
  CHECK_THROWS_WITH(feed.sync(), ContainsSubstring("a failed sync lost the rows"));
}

TEST_CASE("synced rows survive although an earlier producer died while creating the log folder") {
  for (std::uint64_t nth = 1; nth < 10; ++nth) {
    Site site;
    Feed first(site.disk, "first");
    first.process().inject({.kind = FaultKind::kill, .nth = nth});
    CHECK_THROWS_AS(first.log(1), Error);
    Feed(site.disk).log(1).sync();
    site.disk.lose_power(PowerLoss::dropped);
    CHECK(site.ingest().empty());
    CHECK(site.rows() == count_from(0, 1));
  }
}

TEST_CASE_METHOD(Site, "on a full disk queries go on and status is red, until there is room") {
  Feed feed(disk);
  feed.log(5);
  Daemon daemon(disk);
  REQUIRE(daemon.catch_up().empty());
  feed.log(5);
  daemon.process().inject(
      {.kind = FaultKind::no_space, .lasting = true, .only = [](auto, const io::Path& path) {
         return !path.native().contains("/locks"); // these files exist already
       }});
  CHECK_THAT(daemon.catch_up().at(0).text(), ContainsSubstring("free some space"));
  CHECK(rows() == count_from(0, 5));
  CHECK_FALSE(status().is_healthy());
  daemon.process().clear_fault();
  CHECK(daemon.catch_up().empty());
  CHECK(rows() == count_from(0, 10));
  CHECK(status().is_healthy());
}

TEST_CASE_METHOD(Site, "a slow query keeps its snapshot through a daemon crash and a purge") {
  Feed feed(disk);
  feed.log(5);
  const binlog::Location location = events_location("feed");
  Daemon(disk).take_turn(location);
  SimulatedProcess query(disk);
  const io::Root root(query, root_path);
  const io::ReaderLease lease(root);
  const storage::LocationState snapshot = storage::read_visible_state(root, location);

  feed.log(5);
  Daemon daemon(disk);
  REQUIRE(daemon.catch_up().empty());
  daemon.location(location).drop_rows(10);
  CHECK(read_events(root, location, snapshot) == count_from(0, 5));
  const std::size_t held_files = stored("feed").size();
  query.kill();
  daemon.catch_up();
  CHECK(stored("feed").size() < held_files);
}

} // namespace tailrace::testing
