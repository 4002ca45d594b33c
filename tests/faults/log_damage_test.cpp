#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/tests/faults/harness/site.hpp"

namespace tailrace::testing {

using binlog::Transaction;
using Catch::Matchers::ContainsSubstring;

TEST_CASE_METHOD(Site,
                 "a log revealed a byte at a time gives no error and no partial transaction") {
  Feed feed(disk);
  std::map<std::size_t, std::size_t> rows_from_size{{0, 0}};
  const auto ends_with = [&](std::size_t count) {
    rows_from_size[disk.contents(log()).size()] = count;
  };
  feed.log(2);
  ends_with(2);
  feed.log(1, Transaction::more).sync().log(2);
  ends_with(5);
  feed.log(2, Transaction::more).close();
  const std::string bytes = take(log());
  Daemon daemon(disk);
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    CAPTURE(size);
    put(log(), bytes.substr(0, size));
    REQUIRE(std::ranges::none_of(daemon.catch_up(), &ingest::Obstacle::is_stuck));
    REQUIRE(rows() == count_from(0, std::prev(rows_from_size.upper_bound(size))->second));
  }
  CHECK(state().ledger.back().is_final);
}

TEST_CASE_METHOD(Site, "a read that gives zeros once is tried again, and nothing is skipped") {
  Feed(disk).log(5).close().log(3).log(2);
  put(logs() / "first", zstd_compressed(take(log(1))));
  const auto zeros = [](std::uint64_t nth) {
    return Fault{.kind = FaultKind::zeros, .nth = nth, .only = [](Operation, const io::Path& path) {
                   return path.parent_path() == logs();
                 }};
  };
  std::uint64_t nth = 0;
  for (bool was_struck = true; was_struck;) {
    ++nth;
    CAPTURE(nth);
    const Site site = copy(nth);
    Feed restarted(site.disk, "feed", 10);
    restarted.process().inject(zeros(nth));
    restarted.log(1);
    Daemon daemon(site.disk);
    daemon.process().inject(zeros(nth));
    daemon.catch_up();
    was_struck = daemon.process().was_struck();
    daemon.process().clear_fault();
    CHECK(daemon.catch_up().empty());
    CHECK(site.rows() == count_from(0, 11));
  }
  CHECK(nth > 10);
}

TEST_CASE_METHOD(Site, "any flipped bit stops its location, and skip says exactly what it drops") {
  struct Frame {
    std::uint64_t end;
    std::int64_t first_row; ///< of its transaction
    std::size_t rows;
  };
  Feed feed(disk);
  const auto size = [&](Feed& /*after*/) { return disk.contents(log()).size(); };
  const std::vector<Frame> frames{{size(feed.log(1)), 0, 1},
                                  {size(feed.log(1, Transaction::more)), 1, 3},
                                  {size(feed.log(2)), 1, 3},
                                  {size(feed.log(1)), 4, 1}};
  feed.sync().process().kill();
  Feed(disk, "other").log(2).close();
  SimulatedProcess reader(disk);
  std::uint64_t start = binlog::open_log(reader, log()).log.start.offset;

  for (std::uint64_t offset = 0; offset < start; ++offset) {
    Site site = copy();
    site.flip(log(), offset, offset % 8);
    REQUIRE_THAT(site.ingest(), ContainsSubstring("is stuck: " + log().string() + " at offset 0"));
  }
  for (const Frame& frame : frames) {
    for (std::uint64_t offset = start; offset < frame.end; ++offset) {
      CAPTURE(offset);
      Site site = copy();
      site.flip(log(), offset, offset % 8);
      // Neither a reboot nor a restart of the producer may take it for a torn tail.
      if (offset % 3 == 1) {
        site.disk.sync_everything();
        site.disk.lose_power();
      } else if (offset % 3 == 2) {
        Feed(site.disk, "feed", 5).log(1);
      }
      REQUIRE_THAT(site.ingest(), ContainsSubstring("is stuck: " + log().string() + " at offset " +
                                                    std::to_string(start) + ":"));
      REQUIRE(site.rows() == count_from(0, frame.first_row));
      REQUIRE(site.rows("other") == count_from(0, 2));
      REQUIRE_FALSE(site.status().is_healthy());

      const ingest::SkipReport skipped = site.skip(log());
      REQUIRE((skipped.is_exact && skipped.rows == frame.rows));
      REQUIRE(site.ingest().empty());
      Sequences kept = count_from(0, offset % 3 == 2 ? 6 : 5);
      std::erase_if(kept, [&](auto row) {
        return std::ranges::contains(count_from(frame.first_row, frame.rows), row);
      });
      REQUIRE(site.rows() == kept);
    }
    start = frame.end;
  }
}

TEST_CASE_METHOD(Site, "a tail torn by a power loss is noted, and read if the log is restored") {
  Feed(disk).log(3).sync().log(50).log(50);
  const std::string whole = disk.contents(log());
  put(log(), std::string(whole).replace(whole.size() / 512 * 512 - 1024, 512, 512, '\0'));
  CHECK_THAT(copy().ingest(), ContainsSubstring("is stuck")); // no power loss explains it yet

  disk.lose_power();
  for (int run = 0; run < 2; ++run) {
    CHECK(ingest().empty());
    CHECK(rows() == count_from(0, 53));
    const ingest::LocationStatus location = status().locations.at(0);
    CHECK(location.health == ingest::Health::idle);
    CHECK(location.notes.size() == 1);
  }
  put(log(), whole);
  CHECK(ingest().empty());
  CHECK(rows() == count_from(0, 103));
  CHECK(status().locations.at(0).notes.empty());
}

TEST_CASE_METHOD(Site, "stray files among the logs are ignored or reported once") {
  Feed(disk).log(5).close();
  put(logs() / "empty", "");
  put(logs() / ".hidden.swp", "text");
  put(log().string() + "~", disk.contents(log()));
  put(logs() / "notes.txt", "some text");
  put(logs() / "other.bin", "\xDB\x1A\xA1\xDB and more");
  put(logs() / "1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/17/deep", "");
  Daemon daemon(disk);
  CHECK(daemon.catch_up().empty());
  CHECK(daemon.catch_up().empty());
  REQUIRE(daemon.messages().size() == 3);
  CHECK_THAT(daemon.messages()[0], ContainsSubstring("16 folders deep"));
  CHECK_THAT(daemon.messages()[1], ContainsSubstring("notes.txt is ignored"));
  CHECK_THAT(daemon.messages()[2], ContainsSubstring("Deephaven"));
  CHECK(rows() == count_from(0, 5));
  CHECK(status().is_healthy());
}

TEST_CASE_METHOD(Site, "status tells an uncommitted transaction from one that is overdue") {
  Feed feed(disk);
  feed.log(1, Transaction::more);
  CHECK_THAT(status().locations.at(0).cause, ContainsSubstring("not committed"));

  // The commit, dated an hour ago.
  feed.writer().commit();
  feed.writer().flush();
  std::string bytes = disk.contents(log());
  SimulatedProcess process(disk);
  const binlog::LogId id = binlog::open_log(process, log()).log.header.id;
  char* last = &bytes[bytes.size() - binlog::FrameHeader::size_bytes];
  binlog::FrameHeader header = binlog::FrameHeader::decode(last, id).value();
  header.written_nanos -= 3'600'000'000'000;
  header.encode(last, id);
  put(log(), bytes);
  CHECK(status().locations.at(0).health == ingest::Health::waiting);
  Daemon daemon(disk);
  daemon.ingester();
  CHECK(status().locations.at(0).health == ingest::Health::stuck);
  daemon.catch_up();
  CHECK(status().locations.at(0).health == ingest::Health::live);
}

} // namespace tailrace::testing
