#include <catch2/generators/catch_generators.hpp>

#include "tailrace/daemon/ship/deletion.hpp"
#include "tailrace/daemon/ship/frame_cursor.hpp"
#include "tailrace/daemon/ship/source_hosts.hpp"
#include "tailrace/storage/intraday/location_store.hpp"
#include "tailrace/tests/ship/shipping_scene.hpp"

using namespace tailrace;
using namespace tailrace::testing;
using ship::Standing;

namespace {

/// A log's header, and one frame of any text for it.
struct MadeLog {
  binlog::LogHeader header{.id = binlog::LogId::random(), .location = quotes};

  std::string bytes() const { return binlog::encode_header(header); }
  ship::Mark start() const { return {.position{.offset = bytes().size()}}; }
  std::string frame(std::uint32_t sequence, const std::string& payload,
                    binlog::FrameKind kind = binlog::FrameKind::commit) const {
    std::string head(binlog::FrameHeader::size_bytes, '\0');
    binlog::FrameHeader{.kind = kind,
                        .payload_bytes = static_cast<std::uint32_t>(payload.size()),
                        .sequence = sequence,
                        .payload_checksum = io::checksum(payload, header.id.seed())}
        .encode(head.data(), header.id);
    return head + payload;
  }
  ship::Receipt send(ship::Destination& server, const ship::Mark& from,
                     const std::string& frames) const {
    server.begin(bytes(), from);
    server.append(frames);
    return server.sync().at(0);
  }
};

/// Does to the ledger what ingestion does once it has read the log.
void take_in(const io::Root& root, const std::string& log, bool checkpoints = true,
             bool skips = false) {
  storage::LocationStore store(root, quotes);
  storage::LocationState state = *store.published();
  state.ledger.push_back(
      {.log = id_in(log), .to{.offset = log.size()}, .is_skipped = skips, .is_final = true});
  store.prepare_for_writing();
  store.publish(state);
  if (checkpoints) {
    store.checkpoint([](const auto&, const auto&) {});
  }
}

} // namespace

TEST_CASE("no name in a header leads out of the mirrors' folder") {
  const std::string name = GENERATE("../../x", "/x", ".", "..", ".hidden", "a/b\\c");
  const SimulatedDisk disk;
  Serving server(disk);
  MadeLog log;
  log.header.location = {{name, name}, {name}, name};
  REQUIRE(log.send(server.reception, log.start(), log.frame(0, "a")).standing ==
          Standing::mirrored);
  CHECK(logs_in(disk, "/root/logs/shipped").size() == 1);
  for (const io::Path& path : disk.files()) {
    CHECK((path.parent_path() == "/root/logs/shipped" || path.parent_path() == "/root/senders"));
  }
}

TEST_CASE("a log that would side-fill or replace rows, or whose header is unsound, is refused") {
  const SimulatedDisk disk;
  Serving server(disk);
  const auto refusal = [&](const std::string& header) {
    server.reception.begin(header, {.position{.offset = header.size()}});
    return server.reception.sync().at(0).refusal;
  };
  const auto changed = [](const std::function<void(binlog::LogHeader&)>& change) {
    MadeLog log;
    change(log.header);
    return log.bytes();
  };
  CHECK(refusal(changed([](auto& it) { it.location.source = "~1"; })).contains("start with ~"));
  CHECK(refusal(changed([](auto& it) { it.location.source = ""; })).contains("empty"));
  CHECK(refusal(changed([](auto& it) { it.location.source.resize(300); })).contains("limit"));
  CHECK(refusal(changed([](auto& it) { it.marks.replacements = {{"x", 9}}; })).contains("replace"));
  CHECK(refusal(changed([](auto& it) { it.id = {}; })).contains("damaged"));
  const std::string sound = MadeLog().bytes();
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string flipped = sound;
    flipped[i] ^= 1;
    REQUIRE_FALSE(refusal(flipped).empty());
    REQUIRE_FALSE(refusal(sound.substr(0, i)).empty());
  }
  CHECK(disk.files().empty());
}

TEST_CASE("only the next whole frames are kept, and nothing changes bytes that have arrived") {
  const SimulatedDisk disk;
  Serving server(disk);
  const MadeLog log;
  const ship::Mark mark = log.send(server.reception, log.start(), log.frame(0, "first")).mark;
  const auto before = logs_in(disk, "/root/logs");
  const std::string next = log.frame(1, "second");

  CHECK(log.send(server.reception, log.start(), log.frame(0, "other")).mark == mark);
  ship::Mark twin = mark;
  twin.last_frame_checksum ^= 1U;
  CHECK(log.send(server.reception, twin, next).mark == mark);
  MadeLog renumbered = log;
  renumbered.header.sequence = 7;
  CHECK(renumbered.send(server.reception, mark, next).refusal.contains("another header"));
  for (const std::string& frames :
       {log.frame(0, "again"), log.frame(2, "early"), MadeLog().frame(1, "foreign"), next + "x",
        next.substr(0, next.size() - 1), next.substr(0, next.size() - 1) + "D",
        log.frame(1, "", binlog::FrameKind::closed) + log.frame(2, "late")}) {
    CHECK(log.send(server.reception, mark, frames).standing == Standing::refused);
  }
  CHECK((logs_in(disk, "/root/logs") == before));
  CHECK(log.send(server.reception, mark, next).mark == ship::mark_after(mark, log.header.id, next));
}

TEST_CASE("a new connection takes a log over from one that has stalled") {
  const SimulatedDisk disk;
  Serving server(disk);
  const MadeLog log;
  server.reception.begin(log.bytes(), log.start());
  server.reception.append(log.frame(0, "a"));

  ship::Reception second(server.folder, "one");
  const ship::Mark mark = second.ask({log.bytes()}).at(0).mark;
  CHECK(log.send(second, mark, log.frame(1, "b")).mark.position.frames == 2);
  server.reception.append(log.frame(1, "c"));
  CHECK(server.reception.sync().at(0).refusal.contains("another connection"));
  CHECK(logs_in(disk, "/root/logs").at(log.header.id) ==
        log.bytes() + log.frame(0, "a") + log.frame(1, "b"));
}

TEST_CASE("a log does not overtake an earlier one of its location that was refused") {
  const SimulatedDisk disk;
  Serving server(disk);
  const MadeLog first;
  const MadeLog second;
  server.reception.begin(first.bytes(), first.start());
  server.reception.append("not a frame");
  server.reception.begin(second.bytes(), second.start());
  server.reception.append(second.frame(0, "a"));
  CHECK(server.reception.sync().at(1).standing == Standing::absent);
  CHECK_FALSE(logs_in(disk, "/root/logs").contains(second.header.id));
}

TEST_CASE("a host whose log differs from the server's copy is told, and sends no more of it") {
  SimulatedDisk host;
  const SimulatedDisk disk;
  Serving server(disk);
  Producer(host).write(1);
  SimulatedProcess reader(host);
  const MadeLog twin{binlog::open_log(reader, log_path(1)).log.header};
  twin.send(server.reception, twin.start(), twin.frame(0, "from a clone"));
  const auto before = logs_in(disk, "/root/logs");

  Shipping shipping(host);
  shipping.send(server.reception);
  CHECK(shipping.sender.problems().at(0).contains("other or more bytes"));
  CHECK((logs_in(disk, "/root/logs") == before));
}

TEST_CASE("two hosts with one source name are reported for a day") {
  const SimulatedDisk disk;
  Serving server(disk);
  const auto send_new_log = [](ship::Reception& reception, const std::string& source) {
    MadeLog log;
    log.header.location.source = source;
    REQUIRE(log.send(reception, log.start(), "").standing == Standing::mirrored);
  };
  ship::Reception second(server.folder, "two");
  send_new_log(server.reception, "feed");
  send_new_log(server.reception, "feed");
  send_new_log(second, "other");
  CHECK(ship::shared_source_warnings(server.root, binlog::system_nanos()).empty());
  send_new_log(second, "feed");
  const std::int64_t now = binlog::system_nanos();
  CHECK(ship::shared_source_warnings(server.root, now).at(0).contains("one and two"));
  const std::chrono::nanoseconds later = std::chrono::hours(25);
  CHECK(ship::shared_source_warnings(server.root, now + later.count()).empty());
}

TEST_CASE("a log may be deleted once every server's checkpoint has it, and in the chain's order") {
  SimulatedDisk host;
  Producer(host).write(1).close().write(1).close().write(1).close();
  const auto log = [&](int sequence) { return host.contents(log_path(sequence)); };
  const SimulatedDisk near_disk;
  const SimulatedDisk far_disk;
  Serving near(near_disk);
  Serving far(far_disk);
  Shipping shipping(host);
  ship::Sender to_far(shipping.logs, ignore);
  shipping.send(near.reception);
  to_far.wake(quotes);
  const auto deletable = [&](std::chrono::nanoseconds later = {}) {
    std::vector<std::uint64_t> sequences;
    const std::int64_t time = shipping.process.stat(log_path(3))->modified_nanos + later.count();
    // A look has the servers asked again, and the next acts on their answers.
    for (int look = 0; look < 4; ++look) {
      shipping.send(near.reception);
      to_far.send(far.reception);
      sequences.clear();
      for (const auto& each :
           deletable_logs(shipping.logs, quotes, {&shipping.sender, &to_far}, time)) {
        sequences.push_back(each.sequence);
      }
    }
    return sequences;
  };
  using Sequences = std::vector<std::uint64_t>;

  CHECK(deletable().empty());
  for (const int sequence : {1, 2, 3}) {
    take_in(near.root, log(sequence));
  }
  take_in(far.root, log(2));
  take_in(far.root, log(3));
  CHECK(deletable().empty());

  SECTION("visible rows are not enough") {
    take_in(far.root, log(1), false);
    CHECK(deletable().empty());
  }
  SECTION("a log that a server skipped some of, or ended early, stays") {
    const bool skips = GENERATE(true, false);
    take_in(far.root, skips ? log(1) : log(1).substr(0, log(1).size() - 40), true, skips);
    CHECK(deletable().empty());
    CHECK(to_far.problems().size() == 1);
  }
  SECTION("the last log stays for a week") {
    take_in(far.root, log(1));
    CHECK(deletable(-std::chrono::hours(1)).empty());
    CHECK(deletable() == Sequences{1, 2});
    CHECK(deletable(ship::last_log_grace) == Sequences{1, 2, 3});
    to_far.doubt_everything();
    CHECK(deletable_logs(shipping.logs, quotes, {&shipping.sender, &to_far}, INT64_MAX).empty());
  }
}
