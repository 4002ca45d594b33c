#include <sys/resource.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/binlog/log_damage.hpp"
#include "tailrace/io/sealed_record.hpp"
#include "tailrace/tests/faults/harness/site.hpp"

namespace tailrace::testing {
namespace {

using binlog::FrameHeader;
using Catch::Matchers::ContainsSubstring;

/// A Site in a process that may have 1 GiB, so that a length which sizes an allocation fails.
class CappedSite : public Site {
public:
  CappedSite() {
    ::getrlimit(RLIMIT_DATA, &before_);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // these reserve terabytes
    const rlimit cap{std::min<rlim_t>(before_.rlim_cur, 1U << 30U), before_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_DATA, &cap) == 0);
#endif
  }
  CappedSite(const CappedSite&) = delete;
  CappedSite& operator=(const CappedSite&) = delete;
  ~CappedSite() { ::setrlimit(RLIMIT_DATA, &before_); }

private:
  rlimit before_{};
};

binlog::LogHeader events_header() {
  return {binlog::LogId::random(), events_location("feed"), events_description().layout};
}

/// A log with these bytes as its header's body, and every checksum right.
std::string log_with_body(std::string_view body, std::optional<std::uint32_t> claimed_bytes = {}) {
  io::ByteBuffer out;
  out.append(binlog::log_magic);
  out.put(binlog::log_version);
  out.put(claimed_bytes.value_or(body.size() + 8));
  out.put(io::checksum(out.view()));
  out.append(body);
  out.put(io::checksum(body));
  return std::string(out.view());
}

std::string log_with_frame(const binlog::LogHeader& log, FrameHeader frame,
                           const std::string& payload = {}) {
  frame.payload_bytes = std::max<std::uint32_t>(frame.payload_bytes, payload.size());
  frame.payload_checksum = io::checksum(payload, log.id.seed());
  std::string header(FrameHeader::size_bytes, '\0');
  frame.encode(header.data(), log.id);
  return binlog::encode_header(log) + header + payload;
}

} // namespace

TEST_CASE_METHOD(CappedSite, "a log's header past a limit is refused") {
  put(log(), log_with_body("", UINT32_MAX));
  CHECK_THAT(ingest(), ContainsSubstring("the limit is 1 MiB"));

  binlog::LogHeader header = events_header();
  header.layout.columns.clear();
  const std::string whole = binlog::encode_header(header);
  std::string body =
      whole.substr(binlog::log_prefix_bytes, whole.size() - binlog::log_prefix_bytes - 8);
  io::store<std::uint32_t>(&body[body.size() - 12], binlog::max_columns + 1);
  put(log(), log_with_body(body));
  CHECK_THAT(ingest(), ContainsSubstring("past the limit of 4096"));

  // Every count and length in turn claims four billion.
  for (std::size_t offset = 56; offset + 4 <= body.size(); ++offset) {
    put(log(), log_with_body(std::string(body).replace(offset, 4, 4, '\xFF')));
    CHECK_THAT(ingest(), ContainsSubstring("at offset 0"));
  }

  header.location.source = std::string(300, 's');
  put(log(), binlog::encode_header(header));
  CHECK_THAT(ingest(), ContainsSubstring("past the limit of 220"));
  header.marks.tag.resize(binlog::max_header_bytes);
  CHECK_THROWS_WITH(binlog::encode_header(header), ContainsSubstring("limited to 1 MiB"));
}

TEST_CASE_METHOD(CappedSite, "a frame that claims more than the limits or its payload is refused") {
  const std::string wide_lengths = "\2\xFF\xFF\xFF\xFF";
  for (const std::string& bytes :
       {log_with_frame(events_header(), {.payload_bytes = binlog::max_frame_bytes + 1, .rows = 1}),
        log_with_frame(events_header(), {.payload_bytes = UINT32_MAX, .rows = 1}),
        log_with_frame(events_header(), {.rows = binlog::max_frame_rows + 1}),
        log_with_frame(events_header(), {.rows = binlog::max_frame_rows}, "short"),
        log_with_frame(events_header(), {.rows = 1}, std::string(9, '\0') + wide_lengths)}) {
    Site site;
    site.put(log(), bytes);
    CHECK_THAT(site.ingest(), ContainsSubstring("is stuck: " + log().string() + " at offset") &&
                                  !ContainsSubstring("alloc"));
  }
  for (const binlog::Scalar element : {binlog::Scalar::string, binlog::Scalar::int64}) {
    binlog::LogHeader header = events_header();
    header.layout.columns = {{"Array", {element, true}}};
    put(log(), log_with_frame(header, {.rows = 1}, wide_lengths + '\0'));
    SimulatedProcess process(disk);
    CHECK_THAT(binlog::check_log(binlog::open_log(process, log())).damage.at(0).reason,
               ContainsSubstring("bytes where 0 are left"));
  }
}

TEST_CASE_METHOD(CappedSite, "a row past the limit is refused, and its writer goes on") {
  Feed feed(disk);
  CHECK_THROWS_WITH(add_events(feed.writer(), {{std::string(binlog::max_frame_bytes, 'x')}},
                               binlog::Transaction::commit),
                    ContainsSubstring("past the limit of 64 MiB"));
  feed.log(1);
  CHECK(ingest().empty());
  CHECK(rows() == count_from(0, 1));
}

TEST_CASE_METHOD(CappedSite, "no count in a checkpoint sizes an allocation") {
  Feed(disk).log(1).close();
  REQUIRE(ingest().empty());
  const io::RecordKind kind{"TRSTATE\n", 1};
  const std::string record = storage::encode_state(state());
  const std::string_view body = io::unseal_record(kind, record, "checkpoint");
  std::size_t refusals = 0;
  for (std::size_t offset = 0; offset + 4 <= body.size(); ++offset) {
    try {
      storage::decode_state(io::seal_record(kind, std::string(body).replace(offset, 4, 4, '\xFF')),
                            "checkpoint");
    } catch (const Error&) {
      ++refusals;
    }
  }
  CHECK(refusals > 10);
}

TEST_CASE("row numbers pass two and four billion without wrapping") {
  for (const std::uint64_t start : {(1ULL << 31U) - 2, (1ULL << 32U) - 2}) {
    Site site;
    SimulatedProcess process(site.disk);
    const io::Root root(process, root_path);
    storage::LocationStore store(root, events_location("feed"));
    store.prepare_for_writing();
    store.publish({.end_row = start, .first_row = start});
    for (std::int64_t first = 0; first < 6; first += 3) {
      Feed(site.disk, "feed", first).log(3).close();
      REQUIRE(site.ingest().empty());
    }
    site.rebuild();
    CHECK(site.state().end_row == start + 6);
    const auto blocks = storage::read_blocks(root, store.location(), site.state().row_extents());
    CHECK(blocks.front().first_row() == start);
    CHECK(blocks.back().first_row() + blocks.back().rows() == start + 6);
  }
}

} // namespace tailrace::testing
