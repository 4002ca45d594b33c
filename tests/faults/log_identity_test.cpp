#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/tests/faults/harness/site.hpp"

namespace tailrace::testing {

using binlog::Transaction;
using Catch::Matchers::ContainsSubstring;

TEST_CASE_METHOD(Site, "a new log with a deleted one's name and inode is read from its start") {
  Feed(disk).log(10).close();
  REQUIRE(ingest().empty());
  for (const std::size_t new_rows : {2U, 50U}) {
    Site elsewhere;
    Feed(elsewhere.disk, "feed", 10).log(new_rows).close();
    Site site = copy();
    Daemon daemon(site.disk);
    daemon.catch_up();
    SimulatedProcess user(site.disk);
    const std::uint64_t inode = user.stat(log()).value().inode;
    site.remove(log());
    site.put(log(), elsewhere.disk.contents(log()));
    REQUIRE(user.stat(log()).value().inode == inode);
    CHECK(daemon.catch_up().empty());
    CHECK(site.rows() == count_from(0, 10 + new_rows));
  }
}

TEST_CASE_METHOD(Site, "a hundred producers with identical rows give a hundred streams") {
  const std::vector<Event> same{{"feed", 0}, {"feed", 1}, {"feed", 1}};
  for (int i = 0; i < 100; ++i) {
    Feed feed(disk, "copy-" + std::to_string(i));
    add_events(feed.writer(), same, Transaction::commit);
    feed.close();
  }
  REQUIRE(ingest().empty());
  for (int i = 0; i < 100; ++i) {
    CHECK(state("copy-" + std::to_string(i)).end_row == 3);
  }
}

TEST_CASE_METHOD(Site, "copying, linking, renaming or compressing a half-read log adds no row") {
  Feed feed(disk);
  Daemon daemon(disk);
  SimulatedProcess user(disk);
  std::size_t count = 0;
  const auto goes_on = [&] {
    feed.log(5);
    CHECK(daemon.catch_up().empty());
    CHECK(rows() == count_from(0, count += 5));
  };
  goes_on();
  put(logs() / "backup/copy", disk.contents(log()));
  goes_on();
  user.hard_link(log(), logs() / "link");
  goes_on();
  put(log().string() + ".zst", zstd_compressed(disk.contents(log())));
  goes_on();
  user.rename(log(), logs() / "renamed");
  goes_on();

  feed.log(5).close();
  remove(logs() / "link");
  put(logs() / "whole.zst", zstd_compressed(take(logs() / "renamed")));
  CHECK(daemon.catch_up().empty());
  daemon.process().kill();
  CHECK(ingest().empty());
  CHECK(rows() == count_from(0, 30));
}

TEST_CASE_METHOD(Site, "a damaged compressed copy does not hold up a whole one") {
  Feed feed(disk);
  feed.log(5000);
  put(logs() / "copy.zst", zstd_compressed(disk.contents(log())) + "not zstd, not at all");
  feed.log(5);
  ingest();
  CHECK(rows() == count_from(0, 5005));
}

TEST_CASE_METHOD(Site, "a log that is cut and grown again while the daemon is down is reported") {
  Feed(disk).log(5).log(5);
  REQUIRE(ingest().empty());
  const std::string bytes = disk.contents(log());
  for (std::size_t cut = 1; cut < bytes.size(); cut += 7) {
    Site site = copy();
    site.put(log(), bytes.substr(0, cut) + std::string(bytes.size(), '#'));
    CAPTURE(cut);
    CHECK_THAT(site.ingest(), ContainsSubstring("is stuck: " + log().string() + " at offset"));
    CHECK_FALSE(site.status().is_healthy());
    CHECK(site.rows() == count_from(0, 10));
  }
}

TEST_CASE_METHOD(Site, "a killed producer's unfinished part never shows, and its stream goes on") {
  Feed feed(disk);
  feed.log(3);
  const std::size_t whole = disk.contents(log()).size();
  feed.log(2, Transaction::more).log(2).process().kill();
  const std::string bytes = disk.contents(log());
  for (std::size_t cut = whole + 1; cut < bytes.size(); cut += 5) {
    for (const bool is_days_later : {false, true}) {
      CAPTURE(cut, is_days_later);
      Site site = copy();
      site.put(log(), bytes.substr(0, cut));
      if (is_days_later) {
        CHECK(site.ingest().empty());
        CHECK(site.rows() == count_from(0, 3));
        site.disk.advance_clock(3 * 86'400'000'000'000);
        site.disk.lose_power();
      }
      Feed(site.disk, "feed", 3).log(1);
      CHECK(site.ingest().empty());
      CHECK(site.rows() == count_from(0, 4));
      CHECK_THAT(site.status().locations.at(0).notes.at(0),
                 ContainsSubstring("last " + std::to_string(cut - whole) + " bytes"));
    }
  }
}

TEST_CASE_METHOD(Site, "logs that arrive out of order and in pieces are all read, in order") {
  Feed(disk).log(5).log(5).close().log(5).close().log(5).close();
  const std::string first = take(log(1));
  const std::string second = take(log(2));
  Daemon daemon(disk);
  const auto waits_with = [&](std::size_t count) {
    const auto obstacles = daemon.catch_up();
    return obstacles.size() == 1 && !obstacles[0].is_stuck && rows() == count_from(0, count) &&
           status().locations.at(0).health == ingest::Health::waiting;
  };
  CHECK(waits_with(0));
  put(log(2), second);
  CHECK(waits_with(0));
  put(log(1), first.substr(0, 40));
  CHECK(waits_with(0));
  put(log(1), first.substr(0, first.size() - 60));
  CHECK(waits_with(5));
  put(log(1), first);
  CHECK(daemon.catch_up().empty());
  CHECK(rows() == count_from(0, 20));
}

TEST_CASE_METHOD(Site, "a second producer for a location is refused until the first has gone") {
  Feed first(disk);
  Feed second(disk, "feed", 1);
  first.log(1);
  CHECK_THROWS_WITH(second.log(1), ContainsSubstring("another writer has it open"));
  first.process().kill();
  second.log(1);
  CHECK(ingest().empty());
  CHECK(rows() == Sequences{0, 2});
}

TEST_CASE_METHOD(Site, "rows out of order across midnight go to their own days, in order") {
  Feed feed(disk);
  add_events(feed.writer(), {{"feed", 0, 1}, {"feed", 1, 0}, {"feed", 2, 1}}, Transaction::commit);
  add_events(feed.writer(), {{"feed", 3, 0}}, Transaction::commit);
  add_events(feed.writer(), {{"feed", 4, 1}, {"feed", 5, 0}}, Transaction::commit);
  feed.close();
  CHECK(ingest().empty());
  CHECK(rows("feed", 0) == Sequences{1, 3, 5});
  CHECK(rows("feed", 1) == Sequences{0, 2, 4});
}

} // namespace tailrace::testing
